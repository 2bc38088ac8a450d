#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/environment.h"
#include "iceberg/file_task.h"
#include "iceberg/key_index.h"
#include "iceberg/position_set.h"

namespace moulin::iceberg {

// Reads the data files of one snapshot, without their deleted rows.
//
// Equality deletes become positions, in a pass over a file's key columns. Their keys stay loaded
// for the next file, within a share of the memory budget. If there are more, the pass is made once
// for each part that fits.
class DataReader {
 public:
  // `table` must outlive it.
  DataReader(const Environment& environment, const TableMetadata& table);

  // A position is a row of the file, whatever is deleted.
  std::unique_ptr<FileReader> Open(const FileSlice& slice, const FileTask& task,
                                   ParquetFields columns, const RowGroupFilter& wants = {});
  // Those in the slice, and perhaps others of the file.
  PositionSet DeletedRows(const FileSlice& slice, const FileTask& task);

 private:
  // The equality deletes of one scope and one set of columns.
  struct DeletedKeys {
    KeyIndex keys;
    // For each key, of its latest delete.
    std::vector<int64_t> sequence_numbers;
    std::set<std::string> loaded_files;
  };
  using Group = std::pair<std::string, std::vector<int>>;

  ParquetFields KeyFields(const std::vector<int>& ids) const;
  void MatchKeys(const Group& group, const FileSlice& slice, const FileTask& task,
                 PositionSet& positions);

  Storage& storage_;
  const TableMetadata& table_;
  int64_t limit_bytes_;
  MemoryCharge charge_;
  std::map<Group, DeletedKeys> loaded_;
};

// With its deleted rows. A file that does not have as many rows as its manifest says is corrupt.
std::unique_ptr<FileReader> OpenWhole(Storage& storage, const FileSlice& slice,
                                      const FileTask& task, ParquetFields columns,
                                      const RowGroupFilter& wants = {});

// What a deletion vector, or a file of position deletes, deletes of one data file.
PositionSet ReadPositions(Storage& storage, const StoredFile& deletes, std::string_view data_path);

// The rows of a batch, whose first is at `first_position`, that are not among `deleted`.
Batch WithoutRows(const Batch& batch, int64_t first_position, const PositionSet& deleted);

}  // namespace moulin::iceberg
