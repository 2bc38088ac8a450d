#pragma once

// An index is a Bloom filter for each data file and indexed column. The filters lie in a few Puffin
// files, each of them the statistics file of some snapshot. Data files never change, so a filter
// serves every snapshot that has its file.

#include <string>
#include <vector>

#include "iceberg/live_files.h"
#include "iceberg/puffin.h"

namespace moulin::iceberg {

inline constexpr const char* kIndexBlobType = "moulin-bloom-filter-v1";
// The blob's property that names its data file.
inline constexpr const char* kIndexedFileKey = "referenced-data-file";

// Its name is how an index is known, and tells its columns.
std::string NewIndexName(const ParquetFields& columns, Random random);
bool IsIndex(const StatisticsFile& file);
bool CanIndex(const Type& type);
// Those of 'write.index.columns'. One that can't be indexed is the user's mistake.
ParquetFields IndexedColumns(const TableSchema& schema, const OptionMap& properties);

// One blob.
class IndexFilterBuilder {
 public:
  void Add(const Type& type, const Column& values);
  std::string Finish(const std::string& data_path);

 private:
  std::vector<uint64_t> hashes_;
};

// Leaves out the files that the index shows to hold none of `values`, which are in the stored unit.
// An index that can't be read is only worth a notice.
void SkipByIndex(Storage& storage, const TableMetadata& table, int field_id, const Type& type,
                 const Value::List& values, std::vector<LiveFile>& files);

}  // namespace moulin::iceberg
