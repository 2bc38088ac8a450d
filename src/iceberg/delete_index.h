#pragma once

#include <map>
#include <string>
#include <vector>

#include "iceberg/live_files.h"

namespace moulin::iceberg {

// Tells which of a snapshot's delete files apply to a data file.
class DeleteIndex {
 public:
  // `table` must outlive it.
  DeleteIndex(const TableMetadata& table, const std::vector<LiveFile>& deletes);

  // Those that name the file come first, and a deletion vector before them all.
  std::vector<LiveFile> For(const ManifestEntry& data) const;

 private:
  bool MayShareKeys(const DataFile& data, const DataFile& deletes) const;

  const TableMetadata& table_;
  std::map<std::string, std::vector<LiveFile>> by_data_file_;
  std::map<Partition, std::vector<LiveFile>> by_partition_;
  std::vector<LiveFile> global_;
};

}  // namespace moulin::iceberg
