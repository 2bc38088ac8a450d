#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "iceberg/live_files.h"

namespace moulin::iceberg {

// A data file, a delete file or a deletion vector, as a reader needs to know it.
struct StoredFile {
  static StoredFile Of(const DataFile& file);
  bool operator==(const StoredFile&) const = default;

  std::string path;
  std::string format;
  int64_t rows = 0;
  // A deletion vector is only a part of its file.
  int64_t offset = 0;
  int64_t bytes = 0;
};

// What it takes to read one data file of a snapshot.
struct FileTask {
  struct Deletes {
    bool operator==(const Deletes&) const = default;

    StoredFile file;
    int64_t sequence_number = 0;
    // With none, they are by position.
    std::vector<int> equality_ids;
    // Equal for equality deletes that reach the same partitions.
    std::string scope;
  };

  static FileTask Of(const TableMetadata& table, const ManifestEntry& data,
                     const std::vector<LiveFile>& deletes);
  static FileTask ReadFrom(ByteReader& reader);
  void WriteTo(ByteWriter& writer) const;

  StoredFile file;
  int64_t sequence_number = 0;
  // The values that the partition gives fields, by id and in the form of bounds. The file may lack
  // these fields.
  std::map<int, std::string> constants;
  std::vector<Deletes> deletes;
};

}  // namespace moulin::iceberg
