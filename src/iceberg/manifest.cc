#include "iceberg/manifest.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "data/decimal_bytes.h"
#include "iceberg/avro_records.h"
#include "iceberg/single_value.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;
using Status = ManifestEntry::Status;

// The specification's field ids.
enum FieldId : int {
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFileSequenceNumber = 4,
  kPath = 100,
  kFormat = 101,
  kPartition = 102,
  kRows = 103,
  kBytes = 104,
  kKeyMetadata = 131,
  kSplitOffsets = 132,
  kSplitOffsetsElement = 133,
  kContent = 134,
  kEqualityIds = 135,
  kEqualityIdsElement = 136,
  kSortOrderId = 140,
  kFirstRowId = 142,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentBytes = 145,
};

struct MetricsField {
  DataFile::Metrics DataFile::* member;
  const char* name;
  const char* value_type;
  int id;
  int key_id;  // the value's is the next
};

constexpr MetricsField kMetricsFields[] = {
    {&DataFile::column_sizes, "column_sizes", "long", 108, 117},
    {&DataFile::value_counts, "value_counts", "long", 109, 119},
    {&DataFile::null_counts, "null_value_counts", "long", 110, 121},
    {&DataFile::nan_counts, "nan_value_counts", "long", 137, 138},
    {&DataFile::lower_bounds, "lower_bounds", "bytes", 125, 126},
    {&DataFile::upper_bounds, "upper_bounds", "bytes", 128, 129},
};

// Avro allows only letters, digits and '_'. Readers go by the field's id.
std::string AvroName(std::string_view name) {
  std::string legal = name.empty() || IsDigit(name[0]) ? "_" : "";
  for (const char c : name) {
    const auto byte = static_cast<uint8_t>(c);
    legal += byte < 0x80 && (std::isalnum(byte) != 0 || c == '_') ? std::string(1, c)
                                                                  : fmt::format("_x{:X}", byte);
  }
  return legal;
}

Json AvroType(const Type& type, bool is_uuid, int id) {
  Json fixed = {{"type", "fixed"}, {"name", fmt::format("fixed_{}", id)}, {"size", type.length()}};
  switch (type.id()) {
    case TypeId::kBinary:
      if (is_uuid) fixed["logicalType"] = "uuid";
      return fixed;
    case TypeId::kDecimal:
      fixed.update({{"size", DecimalBytesFor(type.precision())},
                    {"logicalType", "decimal"},
                    {"precision", type.precision()},
                    {"scale", type.scale()}});
      return fixed;
    case TypeId::kDate:
      return {{"type", "int"}, {"logicalType", "date"}};
    case TypeId::kTime:
      return {{"type", "long"}, {"logicalType", "time-micros"}};
    case TypeId::kTimestamp:
    case TypeId::kTimestampLtz:
      return {{"type", "long"},
              {"logicalType", "timestamp-micros"},
              {"adjust-to-utc", type.Is(TypeId::kTimestampLtz)}};
    case TypeId::kBigInt:
      return "long";
    case TypeId::kVarbinary:
      return "bytes";
    default:
      return ToLower(type.ToString());  // boolean, int, float, double and string
  }
}

std::string MakeAvroSchema(const TableMetadata& table, int spec_id) {
  std::vector<Json> partition;
  for (const PartitionSpec::Field& field : table.SpecById(spec_id).fields) {
    const Type type = table.TypeOf(field);
    const bool is_uuid = table.FindFieldEver(field.source_id)->is_uuid;
    partition.push_back(
        OptionalField(field.id, AvroName(field.name), AvroType(type, is_uuid, field.id)));
  }
  std::vector<Json> file = {
      RequiredField(kContent, "content", "int"),
      RequiredField(kPath, "file_path", "string"),
      RequiredField(kFormat, "file_format", "string"),
      RequiredField(kPartition, "partition", RecordType("r102", partition)),
      RequiredField(kRows, "record_count", "long"),
      RequiredField(kBytes, "file_size_in_bytes", "long"),
  };
  for (const MetricsField& field : kMetricsFields) {
    const Json entry = RecordType(fmt::format("k{}_v{}", field.key_id, field.key_id + 1),
                                  {RequiredField(field.key_id, "key", "int"),
                                   RequiredField(field.key_id + 1, "value", field.value_type)});
    const Json map = {{"type", "array"}, {"logicalType", "map"}, {"items", entry}};
    file.push_back(OptionalField(field.id, field.name, map));
  }
  file.push_back(
      OptionalField(kSplitOffsets, "split_offsets", ListType(kSplitOffsetsElement, "long")));
  file.push_back(OptionalField(kSortOrderId, "sort_order_id", "int"));
  file.push_back(OptionalField(kEqualityIds, "equality_ids", ListType(kEqualityIdsElement, "int")));
  file.push_back(OptionalField(kReferencedDataFile, "referenced_data_file", "string"));
  if (table.format_version() >= 3) {
    file.push_back(OptionalField(kFirstRowId, "first_row_id", "long"));
    file.push_back(OptionalField(kContentOffset, "content_offset", "long"));
    file.push_back(OptionalField(kContentBytes, "content_size_in_bytes", "long"));
  }
  const Json entry = RecordType(
      "manifest_entry", {
                            RequiredField(kStatus, "status", "int"),
                            OptionalField(kSnapshotId, "snapshot_id", "long"),
                            OptionalField(kSequenceNumber, "sequence_number", "long"),
                            OptionalField(kFileSequenceNumber, "file_sequence_number", "long"),
                            RequiredField(kDataFile, "data_file", RecordType("r2", file)),
                        });
  return entry.dump();
}

AvroMetadata MakeHeader(const TableMetadata& table, int spec_id, bool holds_deletes) {
  return {{"format-version", std::to_string(table.format_version())},
          {"content", holds_deletes ? "deletes" : "data"},
          {"schema", table.schema().ToJson().dump()},
          {"schema-id", std::to_string(table.schema().id)},
          {"partition-spec", table.SpecById(spec_id).FieldsToJson().dump()},
          {"partition-spec-id", std::to_string(spec_id)}};
}

Value ToRecord(const DataFile& file, const std::vector<Type>& partition_types, bool is_version_3) {
  Value::List partition = file.partition.values;
  for (size_t i = 0; i < partition.size(); ++i) {
    if (!partition_types[i].Is(TypeId::kDecimal) || partition[i].is_null()) continue;
    const int width = DecimalBytesFor(partition_types[i].precision());
    partition[i] = Value(DecimalToBytes(partition[i].decimal(), width));
  }
  Value::List fields = {Value(static_cast<int>(file.content)),
                        Value(file.path),
                        Value(file.format),
                        Value(partition),
                        Value(file.rows),
                        Value(file.bytes)};
  for (const MetricsField& field : kMetricsFields) {
    Value::List entries;
    for (const auto& [id, value] : file.*field.member)
      entries.emplace_back(Value::List{Value(id), value});
    fields.emplace_back(std::move(entries));
  }
  fields.push_back(file.split_offsets.empty() ? Value() : Value(file.split_offsets));
  fields.push_back(OrNull(file.sort_order_id));
  fields.push_back(file.equality_ids.empty()
                       ? Value()
                       : Value(Value::List(file.equality_ids.begin(), file.equality_ids.end())));
  fields.push_back(file.referenced_data_file.empty() ? Value() : Value(file.referenced_data_file));
  if (is_version_3) {
    for (const auto& number : {file.first_row_id, file.content_offset, file.content_bytes})
      fields.push_back(OrNull(number));
  }
  return Value(std::move(fields));
}

void ReadDeleteFields(const RecordView& record, DataFile& file) {
  if (file.content == Content::kEqualityDeletes) {
    for (const Value& id : record.Get(kEqualityIds).list())
      file.equality_ids.push_back(static_cast<int>(id.integer()));
    if (file.equality_ids.empty()) throw CorruptionError("An equality delete names no column.");
    return;
  }
  const auto lowest = file.lower_bounds.find(kDeletedFilePathId);
  const auto highest = file.upper_bounds.find(kDeletedFilePathId);
  if (!record.Get(kReferencedDataFile).is_null()) {
    file.referenced_data_file = record.Get(kReferencedDataFile).bytes();
  } else if (lowest != file.lower_bounds.end() && highest != file.upper_bounds.end() &&
             lowest->second == highest->second) {
    file.referenced_data_file = lowest->second.bytes();
  }
  if (file.format != "PUFFIN") return;
  file.content_offset = record.Get(kContentOffset).integer();
  file.content_bytes = record.Get(kContentBytes).integer();
}

DataFile FromRecord(const RecordView& record, const TableMetadata& table,
                    const PartitionSpec& spec) {
  if (!record.Get(kKeyMetadata).is_null()) throw UserError("Encrypted tables are not supported.");
  const int64_t content = record.FindInteger(kContent).value_or(0);
  if (content < 0 || content > 2)
    throw CorruptionError("A file has the unknown content {}.", content);
  DataFile file{.content = static_cast<Content>(content),
                .path = record.Get(kPath).bytes(),
                .format = ToUpper(record.Get(kFormat).bytes()),
                .partition = {spec.id},
                .rows = record.Get(kRows).integer(),
                .bytes = record.Get(kBytes).integer(),
                .sort_order_id = record.FindInteger(kSortOrderId),
                .first_row_id = record.FindInteger(kFirstRowId)};
  for (const PartitionSpec::Field& field : spec.fields) {
    const Value& value = record.Record(kPartition).Get(field.id);
    const bool is_decimal = !value.is_null() && table.FindFieldEver(field.source_id) != nullptr &&
                            Transform::Parse(field.transform) &&
                            table.TypeOf(field).Is(TypeId::kDecimal);
    file.partition.values.push_back(is_decimal ? Value(DecimalFromBytes(value.bytes())) : value);
  }
  for (const MetricsField& field : kMetricsFields) {
    record.ForEach(field.id, [&](const RecordView& entry) {
      (file.*field.member)[static_cast<int>(entry.Get(field.key_id).integer())] =
          entry.Get(field.key_id + 1);
    });
  }
  if (!record.Get(kSplitOffsets).is_null()) file.split_offsets = record.Get(kSplitOffsets).list();
  if (file.content != Content::kData) ReadDeleteFields(record, file);
  return file;
}

}  // namespace

std::string DataFile::Id() const {
  return content_offset ? fmt::format("{}@{}", path, *content_offset) : path;
}

ManifestWriter::ManifestWriter(const TableMetadata& table, int spec_id, bool holds_deletes)
    : is_version_3_(table.format_version() >= 3),
      partition_types_(table.PartitionTypes(spec_id)),
      avro_(MakeAvroSchema(table, spec_id), MakeHeader(table, spec_id, holds_deletes)),
      manifest_{
          .spec_id = spec_id, .holds_deletes = holds_deletes, .min_sequence_number = INT64_MAX},
      ranges_(partition_types_.size()) {}

void ManifestWriter::Add(const ManifestEntry& entry) {
  avro_.Add(Value(Value::List{Value(static_cast<int>(entry.status)), OrNull(entry.snapshot_id),
                              OrNull(entry.sequence_number), OrNull(entry.file_sequence_number),
                              ToRecord(entry.file, partition_types_, is_version_3_)}));
  ManifestFile::Counts& counts = entry.status == Status::kAdded      ? manifest_.added
                                 : entry.status == Status::kExisting ? manifest_.existing
                                                                     : manifest_.deleted;
  ++counts.files;
  counts.rows += entry.file.rows;
  if (entry.status != Status::kDeleted && entry.sequence_number) {
    manifest_.min_sequence_number = std::min(manifest_.min_sequence_number, *entry.sequence_number);
  }
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const Value& value = entry.file.partition.values[i];
    Range& range = ranges_[i];
    if (value.is_null()) {
      range.has_null = true;
    } else if (partition_types_[i].IsFloating() && std::isnan(value.floating())) {
      range.has_nan = true;
    } else {
      if (range.lowest.is_null() || value.IsBefore(range.lowest)) range.lowest = value;
      if (range.highest.is_null() || range.highest.IsBefore(value)) range.highest = value;
    }
  }
}

ManifestFile ManifestWriter::WriteTo(Storage& storage, std::string path) {
  const std::string bytes = Encode();
  storage.WriteAll(path, bytes);
  manifest_.path = std::move(path);
  manifest_.length = std::ssize(bytes);
  manifest_.partitions.emplace();
  for (size_t i = 0; i < ranges_.size(); ++i) {
    auto& summary = manifest_.partitions->emplace_back(ranges_[i].has_null, ranges_[i].has_nan);
    if (ranges_[i].lowest.is_null()) continue;
    summary.lower_bound = BoundToBytes(partition_types_[i], ranges_[i].lowest);
    summary.upper_bound = BoundToBytes(partition_types_[i], ranges_[i].highest);
  }
  return manifest_;
}

ManifestSet::ManifestSet(const TableMetadata& table, std::function<void(ManifestWriter&)> take)
    : table_(table),
      target_bytes_(kManifestTargetSize.Get(table.properties()).bytes),
      take_(std::move(take)) {}

void ManifestSet::Add(const ManifestEntry& entry) {
  const int spec_id = entry.file.partition.spec_id;
  const bool is_delete = entry.file.content != Content::kData;
  const auto open = open_.try_emplace({spec_id, is_delete}, table_, spec_id, is_delete).first;
  open->second.Add(entry);
  if (open->second.size_bytes() < target_bytes_) return;
  take_(open->second);
  open_.erase(open);
}

void ManifestSet::Flush() {
  for (auto& [kind, writer] : std::exchange(open_, {})) take_(writer);
}

void DecodeManifest(const TableMetadata& table, int spec_id, std::string_view bytes,
                    std::string_view path, const VisitEntry& visit) {
  const PartitionSpec& spec = table.SpecById(spec_id);
  ReadRecords(bytes, path, [&](const RecordView& record) {
    const int64_t status = record.Get(kStatus).integer();
    if (status < 0 || status > 2)
      throw CorruptionError("An entry has the unknown status {}.", status);
    ManifestEntry entry{static_cast<Status>(status), record.FindInteger(kSnapshotId),
                        record.FindInteger(kSequenceNumber),
                        record.FindInteger(kFileSequenceNumber),
                        FromRecord(record.Record(kDataFile), table, spec)};
    visit(entry);
  });
}

void ReadLiveEntries(Storage& storage, const TableMetadata& table, const ManifestFile& manifest,
                     const VisitEntry& visit) {
  int64_t live_files = 0;
  std::optional<int64_t> next_row_id = manifest.first_row_id;
  const std::string bytes = storage.ReadAll(manifest.path);
  DecodeManifest(table, manifest.spec_id, bytes, manifest.path, [&](ManifestEntry& entry) {
    if (entry.status == Status::kDeleted) return;
    ++live_files;
    if ((entry.file.content != Content::kData) != manifest.holds_deletes) {
      throw CorruptionError("It mixes data files with delete files.");
    }
    if (next_row_id && !entry.file.first_row_id) {
      entry.file.first_row_id = next_row_id;
      *next_row_id += entry.file.rows;
    }
    entry.snapshot_id = entry.snapshot_id.value_or(manifest.added_snapshot_id);
    if (entry.status == Status::kAdded || manifest.sequence_number == 0) {
      entry.sequence_number = entry.sequence_number.value_or(manifest.sequence_number);
      entry.file_sequence_number = entry.file_sequence_number.value_or(manifest.sequence_number);
    }
    if (!entry.sequence_number) throw CorruptionError("An entry has no sequence number.");
    visit(entry);
  });
  if (manifest.has_counts && live_files != manifest.live_files()) {
    throw CorruptionError("{}: It lists {} files, but should list {}.", manifest.path, live_files,
                          manifest.live_files());
  }
}

}  // namespace moulin::iceberg
