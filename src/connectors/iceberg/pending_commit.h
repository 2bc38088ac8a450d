#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "iceberg/table_writer.h"
#include "iceberg/writer_progress.h"

namespace moulin {

// What one writer hands over at a checkpoint.
struct IcebergCommittable {
  // `name` is for messages.
  static IcebergCommittable Decode(std::string_view bytes, std::string_view name);
  std::string Encode() const;

  std::string table_uuid;
  int schema_id = 0;
  std::vector<iceberg::TableWriter::FileList> lists;
};

// One checkpoint's files, on their way into the table. It holds their manifests' paths, and nothing
// that grows with the files.
struct PendingCommit {
  // `version` is that of the committer's state.
  static PendingCommit ReadFrom(ByteReader& reader, int version);
  void WriteTo(ByteWriter& writer) const;

  iceberg::CommitMark mark;
  int64_t watermark = kMinTime;
  iceberg::StagedFiles files;
  // Whether it has equality deletes that reach only their own partitions.
  bool has_scoped_deletes = false;
};

}  // namespace moulin
