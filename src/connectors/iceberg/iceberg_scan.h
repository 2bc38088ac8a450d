#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/iceberg/read_options.h"

namespace moulin {

// What a source's enumerator and readers are to do.
struct IcebergScan {
  // Refuses a table that has taken the place of the one that the read began with.
  void CheckSameTable(std::string_view planned_uuid, const iceberg::TableMetadata& metadata) const;
  // For a read that gives only inserts, and has met another change.
  Error UpdateError(int64_t snapshot_id) const;

  IcebergTable table;
  ScanRequest request;
  ReadOptions options;
};

std::unique_ptr<SplitEnumerator> MakeIcebergEnumerator(std::shared_ptr<const IcebergScan> scan,
                                                       const SubtaskContext& context,
                                                       const std::optional<std::string>& state);
std::unique_ptr<SourceReader> MakeIcebergReader(std::shared_ptr<const IcebergScan> scan,
                                                const SubtaskContext& context);

}  // namespace moulin
