#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/fanout_writer.h"
#include "iceberg/change_tracker.h"
#include "iceberg/file_factory.h"
#include "iceberg/partitioner.h"

namespace moulin::iceberg {

// Writes the rows of one commit after another, as data and delete files. When destroyed, it removes
// the files that it has not handed over.
class TableWriter {
 public:
  struct Plan {
    // The batches' columns, bound for writing.
    ParquetFields fields;
    // With these, rows are changes by that key. Each key's must all come here, in order.
    std::vector<int> key_columns;
    // As ChangeTracker::Rules has them.
    bool is_upsert = false;
    bool may_hold_inserts = false;
    // They come before the table's properties.
    OptionMap options;
    int64_t buffer_bytes = 0;
    std::string spill_root;
  };
  // New files, in the form of a manifest that is not stored.
  struct FileList {
    int spec_id = 0;
    std::string manifest;
  };

  // A table that can't be written so is the user's mistake.
  TableWriter(const Environment& environment, TableMetadata table, Plan plan);

  const TableMetadata& table() const { return table_; }
  void Write(const Batch& batch);
  // Closes the open files, and hands over all that were written since the last call.
  std::vector<FileList> Finish();

 private:
  FanoutWriter MakeFanout(Content content, bool is_partitioned, int64_t buffer_bytes);
  void Note(DataFile file);
  void DeleteReplacedRows();

  MemoryBudget& memory_;
  TableMetadata table_;
  Plan plan_;
  Partitioner partitioner_;
  std::vector<FileList> lists_;
  ManifestSet manifests_;
  FileFactory factory_;
  FanoutWriter rows_;
  FanoutWriter deletes_in_partition_;
  FanoutWriter deletes_everywhere_;
  std::optional<ChangeTracker> changes_;
  // While there are changes: each partition's data files, in order and without their metrics.
  std::map<Partition, std::vector<DataFile>> data_files_;
};

}  // namespace moulin::iceberg
