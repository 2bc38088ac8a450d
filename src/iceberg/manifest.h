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

// The specification's reserved field ids.
inline constexpr int kDeletedFilePathId = 2147483546;
inline constexpr int kDeletedPositionId = 2147483545;
inline constexpr int kRowIdId = 2147483540;
inline constexpr int kLastUpdatedId = 2147483539;

enum class Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// A data file, a delete file or a deletion vector.
struct DataFile {
  // By field id.
  using Metrics = std::map<int, Value>;

  // Unique in a snapshot, where deletion vectors may share a path.
  std::string Id() const;

  Content content = Content::kData;
  std::string path;
  std::string format = "PARQUET";
  Partition partition;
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
  std::optional<int64_t> first_row_id;
  std::vector<int> equality_ids;
  // Of position deletes that are all in one data file. Else empty.
  std::string referenced_data_file;
  // Where a deletion vector lies in its Puffin file.
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_bytes;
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

// Builds a manifest of data files, or of delete files, that share a partition spec.
class ManifestWriter {
 public:
  ManifestWriter(const TableMetadata& table, int spec_id, bool holds_deletes);

  int spec_id() const { return manifest_.spec_id; }
  int64_t size_bytes() const { return avro_.size_bytes(); }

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

  bool is_version_3_;
  std::vector<Type> partition_types_;
  AvroWriter avro_;
  ManifestFile manifest_;
  std::vector<Range> ranges_;
};

// Sorts entries into the manifests that they need, and hands over each when it is full.
class ManifestSet {
 public:
  // `table` must outlive it.
  ManifestSet(const TableMetadata& table, std::function<void(ManifestWriter&)> take);

  void Add(const ManifestEntry& entry);
  // Hands over the rest.
  void Flush();

 private:
  const TableMetadata& table_;
  int64_t target_bytes_;
  std::function<void(ManifestWriter&)> take_;
  std::map<std::pair<int, bool>, ManifestWriter> open_;
};

using VisitEntry = std::function<void(ManifestEntry&)>;

// `path` is for messages.
void DecodeManifest(const TableMetadata& table, int spec_id, std::string_view bytes,
                    std::string_view path, const VisitEntry& visit);
// Visits the files that are not deleted, with all that they inherit filled in.
void ReadLiveEntries(Storage& storage, const TableMetadata& table, const ManifestFile& manifest,
                     const VisitEntry& visit);

}  // namespace moulin::iceberg
