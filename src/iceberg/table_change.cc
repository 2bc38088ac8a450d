// A change is first put as the REST protocol's updates. A REST catalog is sent those, and for any
// other catalog they are applied here, so all catalogs make the same of it.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "iceberg/table_metadata.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

Json& Add(Json& list, const char* key, const char* name) {
  return list.emplace_back(Json::object({{key, name}}));
}
Json& AddUpdate(Json& updates, const char* action) { return Add(updates, "action", action); }

Json ToJson(const Snapshot& snapshot, int schema_id) {
  Json json = {{"snapshot-id", snapshot.id},
               {"sequence-number", snapshot.sequence_number},
               {"timestamp-ms", snapshot.timestamp_millis},
               {"manifest-list", snapshot.manifest_list},
               {"summary", snapshot.summary},
               {"schema-id", schema_id}};
  if (snapshot.parent_id) json["parent-snapshot-id"] = *snapshot.parent_id;
  if (snapshot.first_row_id) {
    json["first-row-id"] = *snapshot.first_row_id;
    json["added-rows"] = snapshot.added_rows;
  }
  return json;
}

// Its blobs are left to its own footer: PyIceberg can't load a table that lists an unknown type.
Json ToJson(const StatisticsFile& file) {
  return {{"snapshot-id", file.snapshot_id},
          {"statistics-path", file.path},
          {"file-size-in-bytes", file.bytes},
          {"file-footer-size-in-bytes", file.footer_bytes},
          {"blob-metadata", Json::array()}};
}

// These give the id of the table's own, if it has the like, as a catalog would.
int AddSchema(const TableMetadata& table, TableSchema schema, Json& updates) {
  int next_id = 0;
  for (const TableSchema& known : table.schemas()) {
    schema.id = known.id;
    if (schema.ToJson() == known.ToJson()) return known.id;
    next_id = std::max(next_id, known.id + 1);
  }
  schema.id = next_id;
  Json& update = AddUpdate(updates, "add-schema");
  update["schema"] = schema.ToJson();
  update["last-column-id"] = std::max(table.last_column_id(), schema.HighestId());
  return next_id;
}

int AddSpec(const TableMetadata& table, const PartitionSpec& spec, Json& updates) {
  int next_id = 0;
  for (const PartitionSpec& known : table.specs()) {
    if (spec.fields == known.fields) return known.id;
    next_id = std::max(next_id, known.id + 1);
  }
  AddUpdate(updates, "add-spec")["spec"] = {{"spec-id", next_id}, {"fields", spec.FieldsToJson()}};
  return next_id;
}

void RemoveOfSnapshots(Json& list, const Json& snapshot_ids) {
  const std::set<int64_t> ids = snapshot_ids;
  if (!list.is_array()) list = Json::array();
  std::erase_if(list.get_ref<Json::array_t&>(),
                [&](const Json& entry) { return ids.contains(entry.at("snapshot-id")); });
}

void RemoveSnapshots(Json& table, const Json& snapshot_ids) {
  for (const char* key : {"snapshots", "statistics", "partition-statistics"})
    RemoveOfSnapshots(table[key], snapshot_ids);
  // With a gap, the log would name the wrong snapshot for a time in it.
  const std::set<int64_t> ids = snapshot_ids;
  Json log = Json::array();
  for (Json& entry : table["snapshot-log"]) {
    if (ids.contains(entry.at("snapshot-id"))) {
      log.clear();
    } else {
      log.push_back(std::move(entry));
    }
  }
  table["snapshot-log"] = std::move(log);
}

void SetRef(Json& table, Json update) {
  const std::string name = update["ref-name"];
  update.erase("action");
  update.erase("ref-name");
  table["refs"][name] = update;
  if (name != kMainBranch) return;
  table["current-snapshot-id"] = update["snapshot-id"];
  table["snapshot-log"].push_back(
      {{"snapshot-id", update["snapshot-id"]}, {"timestamp-ms", table["last-updated-ms"]}});
}

void AddSnapshot(Json& table, Json snapshot) {
  snapshot["timestamp-ms"] = table["last-updated-ms"];
  table["last-sequence-number"] = snapshot["sequence-number"];
  if (snapshot.contains("first-row-id")) {
    table["next-row-id"] =
        snapshot["first-row-id"].get<int64_t>() + snapshot["added-rows"].get<int64_t>();
  }
  table["snapshots"].push_back(std::move(snapshot));
}

void Apply(Json& table, const Json& update) {
  const std::string action = update["action"];
  if (action == "upgrade-format-version") {
    table["format-version"] = update["format-version"];
    table.emplace("next-row-id", 0);
  } else if (action == "add-schema") {
    table["schemas"].push_back(update["schema"]);
    table["last-column-id"] = update["last-column-id"];
  } else if (action == "set-current-schema") {
    table["current-schema-id"] = update["schema-id"];
  } else if (action == "add-spec") {
    table["partition-specs"].push_back(update["spec"]);
    for (const Json& field : update["spec"]["fields"])
      table["last-partition-id"] = std::max(table["last-partition-id"], field["field-id"]);
  } else if (action == "set-default-spec") {
    table["default-spec-id"] = update["spec-id"];
  } else if (action == "add-snapshot") {
    AddSnapshot(table, update["snapshot"]);
  } else if (action == "set-snapshot-ref") {
    SetRef(table, update);
  } else if (action == "remove-snapshot-ref") {
    table["refs"].erase(update["ref-name"].get<std::string>());
  } else if (action == "remove-snapshots") {
    RemoveSnapshots(table, update["snapshot-ids"]);
  } else if (action == "set-statistics" || action == "remove-statistics") {
    RemoveOfSnapshots(table["statistics"], Json::array({update["snapshot-id"]}));
    if (update.contains("statistics")) table["statistics"].push_back(update["statistics"]);
  } else if (action == "set-properties") {
    table["properties"].update(update["updates"]);
  } else {
    MOULIN_CHECK(action == "remove-properties");
    for (const Json& key : update["removals"]) table["properties"].erase(key.get<std::string>());
  }
}

}  // namespace

Json TableMetadata::UpdatesFor(const TableChange& change) const {
  Json updates = Json::array();
  if (change.format_version)
    AddUpdate(updates, "upgrade-format-version")["format-version"] = *change.format_version;
  if (change.schema) {
    const int id = AddSchema(*this, *change.schema, updates);
    AddUpdate(updates, "set-current-schema")["schema-id"] = id;
  }
  if (change.spec) {
    const int id = AddSpec(*this, *change.spec, updates);
    AddUpdate(updates, "set-default-spec")["spec-id"] = id;
  } else if (change.adds_spec_without_fields) {
    AddSpec(*this, {}, updates);
  }
  if (change.snapshot)
    AddUpdate(updates, "add-snapshot")["snapshot"] = ToJson(*change.snapshot, current_schema_id_);
  if (change.snapshot || change.head_id) {
    Json& update = AddUpdate(updates, "set-snapshot-ref");
    // The branch keeps its own retention.
    update.update(document_->value("refs", Json::object()).value(change.branch, Json::object()));
    update["ref-name"] = change.branch;
    update["type"] = change.is_tag ? "tag" : "branch";
    update["snapshot-id"] = change.snapshot ? change.snapshot->id : *change.head_id;
  }
  for (const std::string& name : change.removed_refs)
    AddUpdate(updates, "remove-snapshot-ref")["ref-name"] = name;
  if (!change.removed_snapshots.empty())
    AddUpdate(updates, "remove-snapshots")["snapshot-ids"] = change.removed_snapshots;
  for (const int64_t id : change.removed_statistics)
    AddUpdate(updates, "remove-statistics")["snapshot-id"] = id;
  if (const std::optional<StatisticsFile>& file = change.statistics) {
    Json& update = AddUpdate(updates, "set-statistics");
    update["snapshot-id"] = file->snapshot_id;
    update["statistics"] = ToJson(*file);
  }
  if (!change.removed_properties.empty())
    AddUpdate(updates, "remove-properties")["removals"] = change.removed_properties;
  if (!change.set_properties.empty())
    AddUpdate(updates, "set-properties")["updates"] = change.set_properties;
  return updates;
}

Json TableMetadata::RequirementsFor(const TableChange& change) const {
  Json requirements = Json::array();
  const auto require = [&](const char* type) -> Json& { return Add(requirements, "type", type); };
  const auto require_ref = [&](const std::string& name) {
    Json& requirement = require("assert-ref-snapshot-id");
    requirement["ref"] = name;
    requirement["snapshot-id"] = FindRef(name) != nullptr ? Json(FindRef(name)->id) : Json();
  };
  require("assert-table-uuid")["uuid"] = uuid_;
  if (change.snapshot || change.head_id) require_ref(change.branch);
  if (!change.removed_snapshots.empty() || !change.removed_refs.empty()) {
    for (const auto& [name, ref] : refs_) require_ref(name);
  }
  if (change.schema || change.spec || change.adds_spec_without_fields) {
    require("assert-current-schema-id")["current-schema-id"] = current_schema_id_;
    require("assert-last-assigned-field-id")["last-assigned-field-id"] = last_column_id();
    require("assert-default-spec-id")["default-spec-id"] = default_spec_id_;
    require("assert-last-assigned-partition-id")["last-assigned-partition-id"] =
        last_partition_id();
  }
  return requirements;
}

TableMetadata TableMetadata::With(const TableChange& change, int64_t now_millis) const {
  Json json = *document_;
  // Readers refuse logs that run backwards, as they would if this clock were behind another's.
  const int64_t last_millis = json.value("last-updated-ms", int64_t{0});
  json["last-updated-ms"] = std::max(now_millis, last_millis);
  json["properties"] = properties_;
  for (const Json& update : UpdatesFor(change)) Apply(json, update);
  Json& log = json["metadata-log"];
  log.push_back({{"metadata-file", file_}, {"timestamp-ms", last_millis}});
  const int64_t kept = kPreviousVersions.Get(json["properties"].get<OptionMap>());
  const int64_t excess = std::ssize(log) - std::max<int64_t>(kept, 1);
  if (excess > 0) log.erase(log.begin(), log.begin() + excess);
  return {std::move(json), ""};
}

}  // namespace moulin::iceberg
