#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/iceberg/iceberg_scan.h"
#include "connectors/iceberg/iceberg_split.h"

namespace moulin {

// Turns snapshots into splits, for one version of a table's metadata. All that it is given must
// outlive it.
class SnapshotPlanner {
 public:
  // `schema` is the one that the query's names refer to.
  SnapshotPlanner(const IcebergScan& scan, const iceberg::Table& table,
                  const iceberg::TableMetadata& metadata, const iceberg::TableSchema& schema,
                  int readers, iceberg::SkippedFiles& skipped);

  // The snapshots that lead from `position` to `end`, oldest first. The first is not a child of
  // `position` if expiry or a rollback has come between.
  std::vector<const iceberg::Snapshot*> PathFrom(std::optional<int64_t> position,
                                                 const iceberg::Snapshot* end) const;

  // The splits have only their own work filled in.
  std::vector<IcebergSplit> RowsOf(const iceberg::Snapshot& snapshot);
  // Of a snapshot that names no parent.
  std::vector<IcebergSplit> RowsAddedBy(const iceberg::Snapshot& snapshot);
  // Nothing if the read gives only inserts, and there are other changes.
  std::optional<std::vector<IcebergSplit>> ChangesTo(const iceberg::Snapshot& snapshot,
                                                     std::optional<int64_t> position,
                                                     iceberg::ManifestCache& cache);

 private:
  Error ExpiredError(int64_t snapshot_id) const;
  int64_t MillisOf(const Value& time) const;
  std::vector<IcebergSplit> Pack(const std::vector<iceberg::ScanFile>& files) const;

  const IcebergScan& scan_;
  const iceberg::TableMetadata& metadata_;
  const int readers_;
  const iceberg::Predicate wanted_;
  const iceberg::NestedField* time_field_;
  iceberg::ScanPlanner files_;
};

}  // namespace moulin
