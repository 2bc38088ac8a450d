#include "iceberg/table_metadata.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.h"
#include "base/storage.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

constexpr int kNewestFormatVersion = 2;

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
                    .manifest_list = json.value("manifest-list", ""),
                    .summary = ToOptions(Optional(json, "summary"))};
  const Json& parent = Optional(json, "parent-snapshot-id");
  if (!parent.is_null() && parent != -1) snapshot.parent_id = parent.get<int64_t>();
  return snapshot;
}

void AddSnapshot(Json& document, const Snapshot& snapshot, const std::string& branch,
                 int64_t millis) {
  Json json = {{"snapshot-id", snapshot.id},  {"sequence-number", snapshot.sequence_number},
               {"timestamp-ms", millis},      {"manifest-list", snapshot.manifest_list},
               {"summary", snapshot.summary}, {"schema-id", document.at("current-schema-id")}};
  if (snapshot.parent_id) json["parent-snapshot-id"] = *snapshot.parent_id;
  document["snapshots"].push_back(std::move(json));
  document["last-sequence-number"] = snapshot.sequence_number;
  document["refs"][branch]["snapshot-id"] = snapshot.id;
  document["refs"][branch]["type"] = "branch";
  if (branch != kMainBranch) return;
  document["current-snapshot-id"] = snapshot.id;
  document["snapshot-log"].push_back({{"snapshot-id", snapshot.id}, {"timestamp-ms", millis}});
}

}  // namespace

TableMetadata::TableMetadata(Json document, std::string file)
    : document_(std::make_shared<const Json>(std::move(document))), file_(std::move(file)) {
  const Json& json = *document_;
  if (format_version() > kNewestFormatVersion) {
    throw UserError("The table is in Iceberg format version {}. Moulin reads versions 1 and 2.",
                    format_version());
  }
  uuid_ = json.value("table-uuid", "");
  location_ = json.at("location");
  last_sequence_number_ = json.value("last-sequence-number", int64_t{0});
  properties_ = ToOptions(Optional(json, "properties"));
  for (const Json& schema : Optional(json, "schemas"))
    schemas_.push_back(TableSchema::FromJson(schema));
  if (schemas_.empty()) schemas_.push_back(TableSchema::FromJson(json.at("schema")));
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
  const Json& current = Optional(json, "current-snapshot-id");
  if (!current.is_null() && current != -1) refs_.emplace(kMainBranch, current);
  for (const auto& [name, ref] : Optional(json, "refs").items())
    refs_[name] = ref.at("snapshot-id");
  for (const auto& [name, id] : refs_) {
    if (!snapshots_.contains(id))
      throw CorruptionError("'{}' names the unknown snapshot {}.", name, id);
  }
}

TableMetadata TableMetadata::Parse(std::string_view text, std::string file) {
  try {
    return {Json::parse(text), file};
  } catch (const Json::exception& error) {
    throw CorruptionError("{}: Not sound Iceberg metadata: {}", file, error.what());
  } catch (const Error& error) {
    throw error.Within(file);
  }
}

TableMetadata TableMetadata::New(const std::string& uuid, const std::string& location,
                                 const TableSchema& schema, const PartitionSpec& spec,
                                 const OptionMap& properties, int64_t now_millis) {
  Json json = {{"format-version", kNewestFormatVersion},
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

const TableSchema& TableMetadata::SchemaById(int id) const {
  const auto found = std::ranges::find(schemas_, id, &TableSchema::id);
  if (found == schemas_.end()) throw UserError("{} has no schema {}.", file_, id);
  return *found;
}

const PartitionSpec& TableMetadata::SpecById(int id) const {
  const auto found = std::ranges::find(specs_, id, &PartitionSpec::id);
  if (found == specs_.end()) throw CorruptionError("{} has no partition spec {}.", file_, id);
  return *found;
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
  return found == refs_.end() ? nullptr : FindSnapshot(found->second);
}

const Snapshot* TableMetadata::FindCurrentAt(int64_t millis) const {
  std::optional<int64_t> id;
  for (const Json& entry : Optional(*document_, "snapshot-log")) {
    if (entry.at("timestamp-ms") <= millis) id = entry.at("snapshot-id").get<int64_t>();
  }
  return FindSnapshot(id);
}

bool TableMetadata::IsTag(std::string_view name) const {
  const Json& refs = Optional(*document_, "refs");
  return refs.contains(name) && Optional(refs[name], "type") == "tag";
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

TableMetadata TableMetadata::With(const Change& change, int64_t now_millis) const {
  Json json = *document_;
  // Readers refuse logs that run backwards, as they would if this clock were behind another's.
  const int64_t last_millis = json.value("last-updated-ms", int64_t{0});
  const int64_t millis = std::max(now_millis, last_millis);
  json["last-updated-ms"] = millis;
  OptionMap properties = properties_;
  for (const std::string& key : change.removed_properties) properties.erase(key);
  for (const auto& [key, value] : change.set_properties) properties[key] = value;
  json["properties"] = properties;
  if (change.snapshot) AddSnapshot(json, *change.snapshot, change.branch, millis);
  Json& log = json["metadata-log"];
  log.push_back({{"metadata-file", file_}, {"timestamp-ms", last_millis}});
  const int64_t excess = std::ssize(log) - std::max<int64_t>(kPreviousVersions.Get(properties), 1);
  if (excess > 0) log.erase(log.begin(), log.begin() + excess);
  return {std::move(json), ""};
}

}  // namespace moulin::iceberg
