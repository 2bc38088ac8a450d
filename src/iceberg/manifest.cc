#include "iceberg/manifest.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "formats/decimal_bytes.h"
#include "iceberg/avro_records.h"
#include "iceberg/single_value.h"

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
  kSortOrderId = 140,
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

Type PartitionType(const TableMetadata& table, const PartitionSpec::Field& field) {
  const NestedField* source = table.FindFieldEver(field.source_id);
  if (source == nullptr)
    throw UserError("The partition field '{}' has no source column.", field.name);
  return field.ParseTransform().ResultType(source->type);
}

std::vector<Type> PartitionTypes(const TableMetadata& table, int spec_id) {
  std::vector<Type> types;
  for (const auto& field : table.SpecById(spec_id).fields)
    types.push_back(PartitionType(table, field));
  return types;
}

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
    const Type type = PartitionType(table, field);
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

AvroMetadata MakeHeader(const TableMetadata& table, int spec_id) {
  return {{"format-version", "2"},
          {"content", "data"},
          {"schema", table.schema().ToJson().dump()},
          {"schema-id", std::to_string(table.schema().id)},
          {"partition-spec", table.SpecById(spec_id).FieldsToJson().dump()},
          {"partition-spec-id", std::to_string(spec_id)}};
}

Value ToRecord(const DataFile& file, const std::vector<Type>& partition_types) {
  Value::List partition = file.partition;
  for (size_t i = 0; i < partition.size(); ++i) {
    if (!partition_types[i].Is(TypeId::kDecimal) || partition[i].is_null()) continue;
    const int width = DecimalBytesFor(partition_types[i].precision());
    if (std::ssize(DecimalToBytes(partition[i].decimal())) > width) {
      throw DataError("A truncated partition value does not fit its type, {}.", partition_types[i]);
    }
    partition[i] = Value(DecimalToBytes(partition[i].decimal(), width));
  }
  Value::List fields = {Value(0),         Value(file.path), Value(file.format),
                        Value(partition), Value(file.rows), Value(file.bytes)};
  for (const MetricsField& field : kMetricsFields) {
    Value::List entries;
    for (const auto& [id, value] : file.*field.member)
      entries.emplace_back(Value::List{Value(id), value});
    fields.emplace_back(std::move(entries));
  }
  fields.push_back(file.split_offsets.empty() ? Value() : Value(file.split_offsets));
  fields.push_back(OrNull(file.sort_order_id));
  return Value(std::move(fields));
}

DataFile FromRecord(const RecordView& record, const TableMetadata& table,
                    const PartitionSpec& spec) {
  if (!record.Get(kKeyMetadata).is_null()) throw UserError("Encrypted tables are not supported.");
  if (record.FindInteger(kContent).value_or(0) != 0) {
    throw CorruptionError("A manifest of data files lists a delete file.");
  }
  DataFile file{.path = record.Get(kPath).bytes(),
                .format = ToUpper(record.Get(kFormat).bytes()),
                .rows = record.Get(kRows).integer(),
                .bytes = record.Get(kBytes).integer(),
                .sort_order_id = record.FindInteger(kSortOrderId)};
  for (const PartitionSpec::Field& field : spec.fields) {
    const Value& value = record.Record(kPartition).Get(field.id);
    const bool is_decimal = !value.is_null() && table.FindFieldEver(field.source_id) != nullptr &&
                            Transform::Parse(field.transform) &&
                            PartitionType(table, field).Is(TypeId::kDecimal);
    file.partition.push_back(is_decimal ? Value(DecimalFromBytes(value.bytes())) : value);
  }
  for (const MetricsField& field : kMetricsFields) {
    record.ForEach(field.id, [&](const RecordView& entry) {
      (file.*field.member)[static_cast<int>(entry.Get(field.key_id).integer())] =
          entry.Get(field.key_id + 1);
    });
  }
  if (!record.Get(kSplitOffsets).is_null()) file.split_offsets = record.Get(kSplitOffsets).list();
  return file;
}

}  // namespace

ManifestWriter::ManifestWriter(const TableMetadata& table, int spec_id)
    : partition_types_(PartitionTypes(table, spec_id)),
      avro_(MakeAvroSchema(table, spec_id), MakeHeader(table, spec_id)),
      manifest_{.spec_id = spec_id, .min_sequence_number = INT64_MAX},
      ranges_(partition_types_.size()) {}

void ManifestWriter::Add(const ManifestEntry& entry) {
  MOULIN_CHECK(entry.status != Status::kDeleted);
  avro_.Add(Value(Value::List{Value(static_cast<int>(entry.status)), OrNull(entry.snapshot_id),
                              OrNull(entry.sequence_number), OrNull(entry.file_sequence_number),
                              ToRecord(entry.file, partition_types_)}));
  ManifestFile::Counts& counts =
      entry.status == Status::kAdded ? manifest_.added : manifest_.existing;
  ++counts.files;
  counts.rows += entry.file.rows;
  manifest_.min_sequence_number =
      std::min(manifest_.min_sequence_number, entry.sequence_number.value_or(INT64_MAX));
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const Value& value = entry.file.partition[i];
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
  const std::string bytes = storage.ReadAll(manifest.path);
  DecodeManifest(table, manifest.spec_id, bytes, manifest.path, [&](ManifestEntry& entry) {
    if (entry.status == Status::kDeleted) return;
    ++live_files;
    entry.snapshot_id = entry.snapshot_id.value_or(manifest.added_snapshot_id);
    if (entry.status == Status::kAdded || manifest.sequence_number == 0) {
      entry.sequence_number = entry.sequence_number.value_or(manifest.sequence_number);
      entry.file_sequence_number = entry.file_sequence_number.value_or(manifest.sequence_number);
    }
    visit(entry);
  });
  if (manifest.has_counts && live_files != manifest.live_files()) {
    throw CorruptionError("{}: It lists {} files, but should list {}.", manifest.path, live_files,
                          manifest.live_files());
  }
}

}  // namespace moulin::iceberg
