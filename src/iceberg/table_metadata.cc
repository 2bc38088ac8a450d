#include "iceberg/table_metadata.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "base/storage.h"
#include "base/text.h"
#include "iceberg/single_value.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

constexpr int kNewestFormatVersion = 3;

// Null if it is absent, which iterates as an empty list.
const Json& Optional(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

OptionMap ToOptions(const Json& object) {
  OptionMap options;
  for (const auto& [key, value] : object.items()) {
    options[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return options;
}

Snapshot ParseSnapshot(const Json& json) {
  Snapshot snapshot{.id = json.at("snapshot-id"),
                    .sequence_number = json.value("sequence-number", int64_t{0}),
                    .timestamp_millis = json.at("timestamp-ms"),
                    .manifest_list = json.value("manifest-list", ""),
                    .summary = ToOptions(Optional(json, "summary"))};
  const Json& parent = Optional(json, "parent-snapshot-id");
  if (!parent.is_null() && parent != -1) snapshot.parent_id = parent.get<int64_t>();
  return snapshot;
}

SnapshotRef ParseRef(const Json& json) {
  const auto number = [&](const char* key) {
    const Json& found = Optional(json, key);
    return found.is_null() ? std::nullopt : std::optional(found.get<int64_t>());
  };
  return {json.at("snapshot-id"), Optional(json, "type") == "tag", number("min-snapshots-to-keep"),
          number("max-snapshot-age-ms"), number("max-ref-age-ms")};
}

void RefuseCycles(const TableMetadata& table) {
  std::map<int64_t, int64_t> first_walk;
  for (const auto& [id, start] : table.snapshots()) {
    const Snapshot* each = &start;
    while (each != nullptr && first_walk.emplace(each->id, id).second) each = table.ParentOf(*each);
    if (each != nullptr && first_walk[each->id] == id)
      throw CorruptionError("The snapshot {} is its own ancestor.", each->id);
  }
}

}  // namespace

std::string_view Snapshot::Find(std::string_view key) const {
  const auto found = summary.find(key);
  return found == summary.end() ? std::string_view() : found->second;
}

TableMetadata::TableMetadata(Json document, std::string file)
    : document_(std::make_shared<const Json>(std::move(document))), file_(std::move(file)) {
  const Json& json = *document_;
  if (format_version() > kNewestFormatVersion) {
    throw UserError("The table is in Iceberg format version {}. Moulin reads versions 1 to 3.",
                    format_version());
  }
  uuid_ = json.value("table-uuid", "");
  location_ = json.at("location");
  last_sequence_number_ = json.value("last-sequence-number", int64_t{0});
  properties_ = ToOptions(Optional(json, "properties"));
  for (const Json& schema : Optional(json, "schemas"))
    schemas_.push_back(TableSchema::FromJson(schema));
  if (schemas_.empty()) schemas_.push_back(TableSchema::FromJson(json.at("schema")));
  if (const auto text = kNameMapping.Find(properties_)) {
    // One that is malformed fails only the reads that need it.
    const Json mapping = Json::parse(*text, nullptr, /*allow_exceptions=*/false);
    for (TableSchema& schema : schemas_) {
      if (mapping.is_array()) schema.MapNames(mapping);
    }
  }
  for (const Json& spec : Optional(json, "partition-specs")) {
    specs_.push_back(PartitionSpec::FromJson(spec.at("spec-id"), spec.at("fields")));
  }
  if (specs_.empty()) specs_.push_back(PartitionSpec::FromJson(0, json.at("partition-spec")));
  current_schema_id_ = json.value("current-schema-id", schemas_[0].id);
  default_spec_id_ = json.value("default-spec-id", specs_[0].id);
  for (const Json& entry : Optional(json, "snapshots")) {
    Snapshot snapshot = ParseSnapshot(entry);
    snapshots_[snapshot.id] = std::move(snapshot);
  }
  RefuseCycles(*this);
  const Json& current = Optional(json, "current-snapshot-id");
  if (!current.is_null() && current != -1) refs_.emplace(kMainBranch, SnapshotRef{current});
  for (const auto& [name, ref] : Optional(json, "refs").items()) refs_[name] = ParseRef(ref);
  for (const auto& [name, ref] : refs_) {
    if (!snapshots_.contains(ref.snapshot_id))
      throw CorruptionError("'{}' names the unknown snapshot {}.", name, ref.snapshot_id);
  }
  for (const bool is_of_partitions : {false, true}) {
    for (const Json& entry :
         Optional(json, is_of_partitions ? "partition-statistics" : "statistics")) {
      statistics_.push_back({entry.at("snapshot-id"), entry.at("statistics-path"),
                             entry.at("file-size-in-bytes"),
                             entry.value("file-footer-size-in-bytes", 0L), is_of_partitions});
    }
  }
}

TableMetadata TableMetadata::Parse(std::string_view text, const std::string& file) {
  Json document = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) throw CorruptionError("{}: Not sound Iceberg metadata.", file);
  return FromJson(std::move(document), file);
}

TableMetadata TableMetadata::FromJson(Json document, const std::string& file) {
  try {
    return {std::move(document), file};
  } catch (const Json::exception& error) {
    throw CorruptionError("{}: Not sound Iceberg metadata: {}", file, error.what());
  } catch (const Error& error) {
    throw error.Within(file);
  }
}

TableMetadata TableMetadata::New(const std::string& uuid, const std::string& location,
                                 const TableSchema& schema, const PartitionSpec& spec,
                                 OptionMap properties, int64_t now_millis) {
  const int64_t version = ParseInt64(kFormatVersion.Get(properties)).value();
  properties.erase(kFormatVersion.key);
  Json json = {{"format-version", version},
               {"table-uuid", uuid},
               {"location", location},
               {"last-sequence-number", 0},
               {"last-updated-ms", now_millis},
               {"last-column-id", schema.HighestId()},
               {"current-schema-id", schema.id},
               {"default-spec-id", spec.id},
               {"last-partition-id", PartitionSpec::kFirstFieldId - 1 + std::ssize(spec.fields)},
               {"default-sort-order-id", 0},
               {"current-snapshot-id", -1},
               {"properties", properties},
               {"refs", Json::object()}};
  if (version >= 3) json["next-row-id"] = 0;
  json["schemas"].push_back(schema.ToJson());
  json["partition-specs"].push_back({{"spec-id", spec.id}, {"fields", spec.FieldsToJson()}});
  json["sort-orders"].push_back({{"order-id", 0}, {"fields", Json::array()}});
  for (const char* key : {"snapshots", "snapshot-log", "metadata-log"}) json[key] = Json::array();
  return {std::move(json), ""};
}

std::string TableMetadata::ToText() const {
  try {
    return document_->dump();
  } catch (const Json::type_error&) {
    throw UserError("A name, path or property of the table is not valid UTF-8.");
  }
}

int TableMetadata::format_version() const { return document_->at("format-version"); }

OptionMap TableMetadata::PropertiesUnder(OptionMap options) const {
  options.insert(properties_.begin(), properties_.end());
  return options;
}

int64_t TableMetadata::next_row_id() const { return document_->value("next-row-id", int64_t{0}); }
int TableMetadata::last_column_id() const { return document_->at("last-column-id"); }

int TableMetadata::last_partition_id() const {
  return document_->value("last-partition-id", PartitionSpec::kFirstFieldId - 1);
}

const TableSchema& TableMetadata::SchemaById(int id) const {
  const auto found = std::ranges::find(schemas_, id, &TableSchema::id);
  if (found == schemas_.end()) throw UserError("{} has no schema {}.", file_, id);
  return *found;
}

const PartitionSpec& TableMetadata::SpecById(int id) const {
  static const PartitionSpec kNoFields{.id = PartitionSpec::kNone};
  if (id == PartitionSpec::kNone) return kNoFields;
  const auto found = std::ranges::find(specs_, id, &PartitionSpec::id);
  if (found == specs_.end()) throw CorruptionError("{} has no partition spec {}.", file_, id);
  return *found;
}

Type TableMetadata::TypeOf(const PartitionSpec::Field& field) const {
  const NestedField* source = FindFieldEver(field.source_id);
  if (source == nullptr)
    throw UserError("The partition field '{}' has no source column.", field.name);
  return field.ParseTransform().ResultType(source->type);
}

std::vector<Type> TableMetadata::PartitionTypes(int spec_id) const {
  std::vector<Type> types;
  for (const PartitionSpec::Field& field : SpecById(spec_id).fields) types.push_back(TypeOf(field));
  return types;
}

int TableMetadata::SpecWithoutFields() const {
  const auto found = std::ranges::find_if(specs_, [](auto& spec) { return spec.fields.empty(); });
  return found == specs_.end() ? PartitionSpec::kNone : found->id;
}

bool TableMetadata::EverSortsBy(int field_id) const {
  for (const Json& order : Optional(*document_, "sort-orders")) {
    for (const Json& field : Optional(order, "fields")) {
      if (Optional(field, "source-id") == field_id) return true;
    }
  }
  return false;
}

const NestedField* TableMetadata::FindFieldEver(int id) const {
  if (const NestedField* field = schema().FindField(id)) return field;
  for (const TableSchema& older : schemas_ | std::views::reverse) {
    if (const NestedField* field = older.FindField(id)) return field;
  }
  return nullptr;
}

const Snapshot* TableMetadata::FindSnapshot(std::optional<int64_t> id) const {
  const auto found = id ? snapshots_.find(*id) : snapshots_.end();
  return found == snapshots_.end() ? nullptr : &found->second;
}

const Snapshot* TableMetadata::FindRef(std::string_view branch_or_tag) const {
  const auto found = refs_.find(branch_or_tag);
  return found == refs_.end() ? nullptr : FindSnapshot(found->second.snapshot_id);
}

const Snapshot* TableMetadata::ParentOf(const Snapshot& snapshot) const {
  return FindSnapshot(snapshot.parent_id);
}

std::vector<const Snapshot*> TableMetadata::History(std::string_view branch) const {
  return History(FindRef(branch));
}

std::vector<const Snapshot*> TableMetadata::History(const Snapshot* head) const {
  std::vector<const Snapshot*> history;
  for (const Snapshot* each = head; each != nullptr; each = ParentOf(*each))
    history.push_back(each);
  return history;
}

const Snapshot* TableMetadata::BaseOf(std::string_view branch) const {
  return FindRef(refs_.contains(branch) ? branch : kMainBranch);
}

std::vector<std::pair<int64_t, int64_t>> TableMetadata::SnapshotLog() const {
  std::vector<std::pair<int64_t, int64_t>> log;
  for (const Json& entry : Optional(*document_, "snapshot-log"))
    log.emplace_back(entry.at("timestamp-ms"), entry.at("snapshot-id"));
  return log;
}

const Snapshot* TableMetadata::FindCurrentAt(int64_t millis) const {
  std::optional<int64_t> id;
  for (const auto& [since_millis, snapshot_id] : SnapshotLog()) {
    if (since_millis <= millis) id = snapshot_id;
  }
  return FindSnapshot(id);
}

bool TableMetadata::IsTag(std::string_view name) const {
  const auto found = refs_.find(name);
  return found != refs_.end() && found->second.is_tag;
}

std::vector<std::string> TableMetadata::PreviousFiles() const {
  std::vector<std::string> files;
  for (const Json& entry : Optional(*document_, "metadata-log"))
    files.push_back(entry.at("metadata-file"));
  return files;
}

std::string TableMetadata::MetadataPath(std::string_view name) const {
  return JoinPath(kMetadataPath.Find(properties_).value_or(JoinPath(location(), "metadata")), name);
}

std::vector<std::pair<std::string, std::string>> TableMetadata::Describe(
    const Partition& partition) const {
  std::vector<std::pair<std::string, std::string>> parts;
  for (const PartitionSpec::Field& field : SpecById(partition.spec_id).fields) {
    const NestedField* source = FindFieldEver(field.source_id);
    parts.emplace_back(field.name,
                       DescribePartitionValue(field.ParseTransform(),
                                              source != nullptr ? source->type : Type::Int(),
                                              partition.values[parts.size()]));
  }
  return parts;
}

}  // namespace moulin::iceberg
