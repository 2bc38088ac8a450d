#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/storage.h"
#include "iceberg/file_task.h"
#include "iceberg/predicate.h"

namespace moulin::iceberg {

struct ScanFile {
  FileTask task;
  // Of the planner's time field. NULL if not known.
  Value earliest;
};

// A data file whose rows differ between two snapshots, as it is in each that has it.
struct FileChange {
  std::optional<FileTask> before;
  std::optional<FileTask> after;
};

// Counts of data files.
struct SkippedFiles {
  int64_t by_partition = 0;
  int64_t by_statistics = 0;
  int64_t by_index = 0;
};

// Finds the data files that may hold wanted rows. All that it is given must outlive it.
class ScanPlanner {
 public:
  ScanPlanner(Storage& storage, const TableMetadata& table, const Predicate& wanted,
              const NestedField* time_field, SkippedFiles& skipped)
      : storage_(storage),
        table_(table),
        wanted_(wanted),
        time_field_(time_field),
        skipped_(skipped) {}

  // Oldest first.
  std::vector<ScanFile> AllFiles(const Snapshot& snapshot) { return Plan(snapshot, false); }
  // Those that an append added.
  std::vector<ScanFile> AddedFiles(const Snapshot& snapshot) { return Plan(snapshot, true); }
  // The snapshots need not be related.
  std::vector<FileChange> Changes(const Snapshot& before, const Snapshot& after,
                                  ManifestCache& cache);

 private:
  std::vector<ScanFile> Plan(const Snapshot& snapshot, bool only_added);
  const Predicate& OverPartitions(int spec_id);
  bool MayHold(const ManifestFile& manifest);
  bool MayHold(const Partition& partition);
  bool MayHold(const DataFile& file) const;
  void ConsultIndex(const Predicate& predicate, std::vector<LiveFile>& files);

  Storage& storage_;
  const TableMetadata& table_;
  const Predicate& wanted_;
  const NestedField* time_field_;
  SkippedFiles& skipped_;
  std::map<int, Predicate> projections_;
};

}  // namespace moulin::iceberg
