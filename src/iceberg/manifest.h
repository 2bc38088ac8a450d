#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/value.h"
#include "formats/avro/avro_container.h"
#include "iceberg/manifest_list.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

struct DataFile {
  // By field id.
  using Metrics = std::map<int, Value>;

  std::string path;
  std::string format = "PARQUET";
  Value::List partition;
  int64_t rows = 0;
  int64_t bytes = 0;
  Metrics column_sizes;
  Metrics value_counts;
  Metrics null_counts;
  Metrics nan_counts;
  Metrics lower_bounds;
  Metrics upper_bounds;
  Value::List split_offsets;
  std::optional<int64_t> sort_order_id;
};

struct ManifestEntry {
  enum class Status : uint8_t { kExisting, kAdded, kDeleted };

  Status status = Status::kAdded;
  // An added file may leave these to its manifest, which can then be written before its commit.
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> sequence_number;
  std::optional<int64_t> file_sequence_number;
  DataFile file;
};

// Builds a manifest of data files that share a partition spec.
class ManifestWriter {
 public:
  ManifestWriter(const TableMetadata& table, int spec_id);

  void Add(const ManifestEntry& entry);
  std::string Encode() { return avro_.Finish(); }
  // The result lacks what only a commit knows: its snapshot and sequence number.
  ManifestFile WriteTo(Storage& storage, std::string path);

 private:
  struct Range {
    bool has_null = false;
    bool has_nan = false;
    Value lowest;
    Value highest;
  };

  std::vector<Type> partition_types_;
  AvroWriter avro_;
  ManifestFile manifest_;
  std::vector<Range> ranges_;
};

using VisitEntry = std::function<void(ManifestEntry&)>;

// `path` is for messages.
void DecodeManifest(const TableMetadata& table, int spec_id, std::string_view bytes,
                    std::string_view path, const VisitEntry& visit);
// Visits the files that are not deleted, with all that they inherit filled in.
void ReadLiveEntries(Storage& storage, const TableMetadata& table, const ManifestFile& manifest,
                     const VisitEntry& visit);

}  // namespace moulin::iceberg
