#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "formats/fanout_writer.h"
#include "iceberg/manifest.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// Writes rows to data files, partitioned by the table's current spec. When destroyed, it removes
// the files that it has not handed over.
class DataWriter {
 public:
  // `fields` are the batches' columns, bound for writing. `properties` may override the table's.
  // A table that can't be written so is the user's mistake.
  DataWriter(const Environment& environment, const TableMetadata& table, ParquetFields fields,
             const OptionMap& properties, int64_t buffer_bytes);
  ~DataWriter();

  int spec_id() const { return spec_id_; }
  void Write(const Batch& batch);
  // Closes the open files, and hands over all that were written since the last call.
  std::vector<DataFile> Finish();

 private:
  struct PartitionColumn {
    std::string name;
    Transform transform;
    Type source_type;
    // The column, then the fields within it. Empty if the rows lack the source.
    std::vector<int> source_path;
  };
  // What the manifest is to say of a leaf that is in no list or map.
  struct Metrics {
    Type type;
    bool has_counts = true;
    size_t bound_length = 0;  // 0 for no bounds
  };

  void PlanMetrics(const ParquetFields& fields, const std::string& prefix,
                   const OptionMap& properties);
  std::unique_ptr<FileWriter> Open(const Value::List& keys);
  void Describe(DataFile& file, const ParquetSummary& summary) const;

  Storage& storage_;
  ParquetFields fields_;
  ParquetSettings settings_;
  int spec_id_;
  std::vector<PartitionColumn> partition_columns_;
  std::map<int, Metrics> metrics_;
  std::string folder_;
  std::string name_prefix_;
  int64_t file_count_ = 0;
  std::vector<DataFile> files_;
  FanoutWriter fanout_;
};

}  // namespace moulin::iceberg
