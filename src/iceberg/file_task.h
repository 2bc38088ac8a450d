#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "iceberg/live_files.h"

namespace moulin::iceberg {

// What it takes to read one data file of a snapshot, besides its path.
struct FileTask {
  struct Deletes {
    std::string path;
    int64_t sequence_number = 0;
    // With none, they are by position.
    std::vector<int> equality_ids;
    // Equal for equality deletes that reach the same partitions.
    std::string scope;
    // Of a deletion vector. The length is 0 for a Parquet file.
    int64_t offset = 0;
    int64_t length = 0;
  };

  // Files that we can't read are refused.
  static FileTask Of(const TableMetadata& table, const ManifestEntry& data,
                     const std::vector<LiveFile>& deletes);
  static FileTask ReadFrom(ByteReader& reader);
  void WriteTo(ByteWriter& writer) const;

  int spec_id = 0;
  int64_t sequence_number = 0;
  std::vector<Deletes> deletes;
};

}  // namespace moulin::iceberg
