#include "iceberg/manifest_list.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "iceberg/avro_records.h"

namespace moulin::iceberg {
namespace {

// The specification's field ids.
enum FieldId : int {
  kPath = 500,
  kLength = 501,
  kSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kDeletedFiles = 506,
  kPartitions = 507,
  kPartitionsElement = 508,
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kSequenceNumber = 515,
  kMinSequenceNumber = 516,
  kContent = 517,
  kContainsNan = 518,
  kKeyMetadata = 519,
  kFirstRowId = 520,
};

std::string MakeAvroSchema(bool has_row_ids) {
  const nlohmann::json summary =
      RecordType("r508", {
                             RequiredField(kContainsNull, "contains_null", "boolean"),
                             OptionalField(kContainsNan, "contains_nan", "boolean"),
                             OptionalField(kLowerBound, "lower_bound", "bytes"),
                             OptionalField(kUpperBound, "upper_bound", "bytes"),
                         });
  std::vector<nlohmann::json> fields = {
      RequiredField(kPath, "manifest_path", "string"),
      RequiredField(kLength, "manifest_length", "long"),
      RequiredField(kSpecId, "partition_spec_id", "int"),
      RequiredField(kContent, "content", "int"),
      RequiredField(kSequenceNumber, "sequence_number", "long"),
      RequiredField(kMinSequenceNumber, "min_sequence_number", "long"),
      RequiredField(kAddedSnapshotId, "added_snapshot_id", "long"),
      RequiredField(kAddedFiles, "added_files_count", "int"),
      RequiredField(kExistingFiles, "existing_files_count", "int"),
      RequiredField(kDeletedFiles, "deleted_files_count", "int"),
      RequiredField(kAddedRows, "added_rows_count", "long"),
      RequiredField(kExistingRows, "existing_rows_count", "long"),
      RequiredField(kDeletedRows, "deleted_rows_count", "long"),
      OptionalField(kPartitions, "partitions", ListType(kPartitionsElement, summary)),
  };
  if (has_row_ids) fields.push_back(OptionalField(kFirstRowId, "first_row_id", "long"));
  return RecordType("manifest_file", fields).dump();
}

Value ToRecord(const ManifestFile& manifest, bool has_row_ids) {
  // A table that was upgraded from format version 1 may have such manifests.
  if (!manifest.has_counts) {
    throw UserError("The manifest '{}' has no counts. Rewrite the table's manifests.",
                    manifest.path);
  }
  Value::List summaries;
  for (const auto& field :
       manifest.partitions.value_or(std::vector<ManifestFile::FieldSummary>())) {
    summaries.emplace_back(Value::List{Value(field.contains_null), OrNull(field.contains_nan),
                                       OrNull(field.lower_bound), OrNull(field.upper_bound)});
  }
  Value::List fields{Value(manifest.path),
                     Value(manifest.length),
                     Value(manifest.spec_id),
                     Value(manifest.holds_deletes ? 1 : 0),
                     Value(manifest.sequence_number),
                     Value(manifest.min_sequence_number),
                     Value(manifest.added_snapshot_id),
                     Value(manifest.added.files),
                     Value(manifest.existing.files),
                     Value(manifest.deleted.files),
                     Value(manifest.added.rows),
                     Value(manifest.existing.rows),
                     Value(manifest.deleted.rows),
                     manifest.partitions ? Value(std::move(summaries)) : Value()};
  if (has_row_ids) fields.push_back(OrNull(manifest.first_row_id));
  return Value(std::move(fields));
}

ManifestFile FromRecord(const RecordView& record) {
  if (!record.Get(kKeyMetadata).is_null()) throw UserError("Encrypted tables are not supported.");
  ManifestFile manifest{.path = record.Get(kPath).bytes(),
                        .length = record.Get(kLength).integer(),
                        .spec_id = static_cast<int>(record.Get(kSpecId).integer()),
                        .holds_deletes = record.FindInteger(kContent).value_or(0) != 0,
                        .sequence_number = record.FindInteger(kSequenceNumber).value_or(0),
                        .min_sequence_number = record.FindInteger(kMinSequenceNumber).value_or(0),
                        .added_snapshot_id = record.FindInteger(kAddedSnapshotId).value_or(0),
                        .first_row_id = record.FindInteger(kFirstRowId)};
  const auto count = [&](int id) {
    manifest.has_counts = manifest.has_counts && record.FindInteger(id);
    return record.FindInteger(id).value_or(0);
  };
  manifest.added = {count(kAddedFiles), count(kAddedRows)};
  manifest.existing = {count(kExistingFiles), count(kExistingRows)};
  manifest.deleted = {count(kDeletedFiles), count(kDeletedRows)};
  if (!record.Get(kPartitions).is_null()) manifest.partitions.emplace();
  record.ForEach(kPartitions, [&](const RecordView& field) {
    auto& summary = manifest.partitions->emplace_back(field.Get(kContainsNull).boolean());
    if (!field.Get(kContainsNan).is_null())
      summary.contains_nan = field.Get(kContainsNan).boolean();
    if (!field.Get(kLowerBound).is_null()) summary.lower_bound = field.Get(kLowerBound).bytes();
    if (!field.Get(kUpperBound).is_null()) summary.upper_bound = field.Get(kUpperBound).bytes();
  });
  return manifest;
}

}  // namespace

ManifestFile ManifestFile::ReadFrom(ByteReader& reader) {
  ManifestFile manifest{.path = std::string(reader.Bytes()),
                        .length = reader.Int(),
                        .spec_id = static_cast<int>(reader.Int()),
                        .holds_deletes = reader.Int() != 0,
                        .min_sequence_number = INT64_MAX,
                        .added_snapshot_id = reader.Int(),
                        .added = {reader.Int(), reader.Int()}};
  for (FieldSummary& field : manifest.partitions.emplace(reader.Int())) {
    field = {reader.Int() != 0, reader.Int() != 0};
    if (reader.Int() == 0) continue;
    field.lower_bound = reader.Bytes();
    field.upper_bound = reader.Bytes();
  }
  return manifest;
}

void ManifestFile::WriteTo(ByteWriter& writer) const {
  writer.Bytes(path).Int(length).Int(spec_id).Int(holds_deletes).Int(added_snapshot_id);
  writer.Int(added.files).Int(added.rows).Int(std::ssize(partitions.value()));
  for (const FieldSummary& field : *partitions) {
    writer.Int(field.contains_null).Int(field.contains_nan.value());
    writer.Int(field.lower_bound.has_value());
    if (field.lower_bound) writer.Bytes(*field.lower_bound).Bytes(field.upper_bound.value());
  }
}

std::string EncodeManifestList(const std::vector<ManifestFile>& manifests,
                               const Snapshot& snapshot) {
  const bool has_row_ids = snapshot.first_row_id.has_value();
  const std::string parent = snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null";
  AvroMetadata header = {{"format-version", has_row_ids ? "3" : "2"},
                         {"snapshot-id", std::to_string(snapshot.id)},
                         {"parent-snapshot-id", parent},
                         {"sequence-number", std::to_string(snapshot.sequence_number)}};
  if (has_row_ids) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  AvroWriter writer(MakeAvroSchema(has_row_ids), header);
  for (const ManifestFile& manifest : manifests) writer.Add(ToRecord(manifest, has_row_ids));
  return writer.Finish();
}

std::vector<ManifestFile> DecodeManifestList(std::string_view bytes, std::string_view path) {
  std::vector<ManifestFile> manifests;
  ReadRecords(bytes, path,
              [&](const RecordView& record) { manifests.push_back(FromRecord(record)); });
  return manifests;
}

std::vector<ManifestFile> ReadManifestList(Storage& storage, const Snapshot& snapshot) {
  const std::string& path = snapshot.manifest_list;
  if (path.empty()) {
    throw UserError(
        "Snapshot {} is of an early kind with no manifest list, which is not supported.",
        snapshot.id);
  }
  std::vector<ManifestFile> manifests = DecodeManifestList(storage.ReadAll(path), path);
  // An Avro file that is cut after its header is still well-formed.
  const auto total = snapshot.summary.find("total-data-files");
  if (manifests.empty() && total != snapshot.summary.end() && total->second != "0") {
    throw CorruptionError("{}: It is empty, but the snapshot has {} data files.", path,
                          total->second);
  }
  return manifests;
}

}  // namespace moulin::iceberg
