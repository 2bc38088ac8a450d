#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/storage.h"
#include "data/value.h"
#include "iceberg/file_task.h"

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
  // If not empty, the only values in the range that are wanted.
  Value::List values;
};

struct ScanFile {
  std::string path;
  int64_t bytes = 0;
  FileTask task;
};

// The snapshot's data files, oldest first, but for those whose statistics or index rule out one of
// `ranges`. A file that we can't read is refused.
std::vector<ScanFile> PlanScan(Storage& storage, const TableMetadata& table,
                               const Snapshot& snapshot, const std::vector<ColumnRange>& ranges);

}  // namespace moulin::iceberg
