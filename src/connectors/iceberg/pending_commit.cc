#include "connectors/iceberg/pending_commit.h"

namespace moulin {
namespace {

constexpr std::string_view kCommittableFormat = "iceberg-committable";
constexpr int kCommittableVersion = 2;

// The first version held a manifest list, of data files only.
void ReadFirstVersion(ByteReader& reader, iceberg::StagedFiles& files) {
  files.added.counts[iceberg::FileTotals::kBytes] = reader.Int();
  files.manifests = iceberg::DecodeManifestList(reader.Bytes(), "The checkpoint");
  for (const iceberg::ManifestFile& manifest : files.manifests) {
    files.snapshot_id = manifest.added_snapshot_id;
    files.added.counts[iceberg::FileTotals::kDataFiles] += manifest.added.files;
    files.added.counts[iceberg::FileTotals::kRecords] += manifest.added.rows;
  }
}

}  // namespace

IcebergCommittable IcebergCommittable::Decode(std::string_view bytes, std::string_view name) {
  ByteReader reader(Unseal(kCommittableFormat, kCommittableVersion, bytes, name).payload);
  IcebergCommittable committable{std::string(reader.Bytes()), static_cast<int>(reader.Int())};
  while (!reader.AtEnd())
    committable.lists.push_back({static_cast<int>(reader.Int()), std::string(reader.Bytes())});
  return committable;
}

std::string IcebergCommittable::Encode() const {
  ByteWriter writer;
  writer.Bytes(table_uuid).Int(schema_id);
  for (const auto& [spec_id, manifest] : lists) writer.Int(spec_id).Bytes(manifest);
  return Seal(kCommittableFormat, kCommittableVersion, writer.Finish());
}

PendingCommit PendingCommit::ReadFrom(ByteReader& reader, int version) {
  PendingCommit commit{{std::string(reader.Bytes()), reader.Int()}, reader.Int()};
  commit.mark.is_last = reader.Int() != 0;
  if (version == 1) {
    ReadFirstVersion(reader, commit.files);
    return commit;
  }
  commit.has_scoped_deletes = reader.Int() != 0;
  commit.files.snapshot_id = reader.Int();
  for (int64_t& count : commit.files.added.counts) count = reader.Int();
  for (int64_t left = reader.Int(); left > 0; --left)
    commit.files.manifests.push_back(iceberg::ManifestFile::ReadFrom(reader));
  return commit;
}

void PendingCommit::WriteTo(ByteWriter& writer) const {
  writer.Bytes(mark.id).Int(mark.checkpoint_id).Int(watermark).Int(mark.is_last);
  writer.Int(has_scoped_deletes).Int(files.snapshot_id);
  for (const int64_t count : files.added.counts) writer.Int(count);
  writer.Int(std::ssize(files.manifests));
  for (const iceberg::ManifestFile& manifest : files.manifests) manifest.WriteTo(writer);
}

}  // namespace moulin
