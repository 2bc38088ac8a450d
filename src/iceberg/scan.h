#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/storage.h"
#include "data/value.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// Says that only rows with a value from `lowest` to `highest` are wanted. NULL is no limit. It is
// not for floating types, whose NaN lies outside every bound.
struct ColumnRange {
  int field_id = 0;
  Type type;
  Value lowest;
  Value highest;
  // Whether the limits themselves are left out.
  bool is_open = false;
};

struct ScanFile {
  std::string path;
  int64_t bytes = 0;
  int spec_id = 0;
};

// The snapshot's data files, oldest first, but for those whose statistics rule out one of `ranges`.
// A snapshot with anything that we can't read, such as delete files, is refused.
std::vector<ScanFile> PlanScan(Storage& storage, const TableMetadata& table,
                               const Snapshot& snapshot, const std::vector<ColumnRange>& ranges);

}  // namespace moulin::iceberg
