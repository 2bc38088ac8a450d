#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/value.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// One entry of a manifest list.
struct ManifestFile {
  // Of one partition field, over all the manifest's files.
  struct FieldSummary {
    bool contains_null = false;
    std::optional<bool> contains_nan;
    std::optional<std::string> lower_bound;
    std::optional<std::string> upper_bound;
  };
  struct Counts {
    int64_t files = 0;
    int64_t rows = 0;
  };

  // A compact form, of a manifest that is staged.
  static ManifestFile ReadFrom(ByteReader& reader);
  void WriteTo(ByteWriter& writer) const;

  bool is_spent() const { return has_counts && live_files() == 0; }
  int64_t live_files() const { return added.files + existing.files; }

  std::string path;
  int64_t length = 0;
  int spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  // Format version 1 may leave the counts out.
  bool has_counts = true;
  Counts added;
  Counts existing;
  Counts deleted;
  std::optional<std::vector<FieldSummary>> partitions;
  std::optional<int64_t> first_row_id;
};

std::string EncodeManifestList(const std::vector<ManifestFile>& manifests,
                               const Snapshot& snapshot);
// `path` is for messages.
std::vector<ManifestFile> DecodeManifestList(std::string_view bytes, std::string_view path);
std::vector<ManifestFile> ReadManifestList(Storage& storage, const Snapshot& snapshot);

}  // namespace moulin::iceberg
