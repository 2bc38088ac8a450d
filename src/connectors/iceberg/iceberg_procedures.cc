#include "connectors/iceberg/iceberg_procedures.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "connectors/iceberg/upkeep.h"
#include "iceberg/metadata_files.h"

namespace moulin {
namespace {

using iceberg::Maintenance;
using Rows = std::vector<Value::List>;

constexpr int64_t kOrphanAgeMillis = 3 * iceberg::kMinOrphanAgeMillis;

std::optional<int64_t> Number(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional(value.integer());
}

Maintenance OnBranch(Maintenance maintenance, const Value& branch) {
  if (branch.is_null()) return maintenance;
  maintenance.branch = branch.bytes();
  const iceberg::TableMetadata table = maintenance.table.Load();
  if (table.FindRef(maintenance.branch) == nullptr || table.IsTag(maintenance.branch))
    throw UserError("The table has no branch '{}'.", maintenance.branch);
  return maintenance;
}

Rows RewriteDataFiles(const Maintenance& table, const Value::List& arguments) {
  const Maintenance maintenance = OnBranch(table, arguments[1]);
  const auto result = iceberg::RewriteDataFiles(maintenance, {.is_thorough = true});
  const int64_t dangling = iceberg::ResolveDeletes(maintenance, /*is_thorough=*/true);
  iceberg::UpdateIndex(maintenance);
  return {{Value(result.rewritten_files), Value(result.added_files), Value(result.rewritten_bytes),
           Value(result.removed_delete_files + dangling)}};
}

Rows RewriteDeleteFiles(const Maintenance& table, const Value::List& arguments) {
  return {{Value(iceberg::ResolveDeletes(OnBranch(table, arguments[1]), /*is_thorough=*/true))}};
}

Rows RewriteManifests(const Maintenance& table, const Value::List& arguments) {
  return {{Value(iceberg::MergeManifests(OnBranch(table, arguments[1]), /*is_thorough=*/true))}};
}

Rows UpdateIndex(const Maintenance& table, const Value::List& /*arguments*/) {
  return {{Value(iceberg::UpdateIndex(table))}};
}

Rows ExpireSnapshots(const Maintenance& table, const Value::List& arguments) {
  if (Number(arguments[2]).value_or(1) < 1) throw UserError("'retain_last' must be at least 1.");
  iceberg::ExpiryOptions options =
      ExpiryOptionsOf(table.table.Load().properties(), table.table.environment().clock.NowMillis());
  if (!arguments[1].is_null()) options.older_than_millis = arguments[1].integer();
  if (!arguments[2].is_null()) options.retain_last = arguments[2].integer();
  const auto result = iceberg::ExpireSnapshots(table, options);
  return {{Value(result.snapshots), Value(result.files)}};
}

Rows RemoveOrphanFiles(const Maintenance& table, const Value::List& arguments) {
  const int64_t now_millis = table.table.environment().clock.NowMillis();
  iceberg::OrphanOptions options{
      .older_than_millis = Number(arguments[1]).value_or(now_millis - kOrphanAgeMillis),
      .is_dry_run = arguments[3] == Value(true)};
  if (!arguments[2].is_null()) options.location = arguments[2].bytes();
  Rows rows;
  for (std::string& path : iceberg::RemoveOrphanFiles(table, options))
    rows.push_back({Value(std::move(path))});
  return rows;
}

Rows RollBack(const Maintenance& table, const Value::List& arguments) {
  const int64_t target = arguments[1].integer();
  const Maintenance maintenance = OnBranch(table, arguments[2]);
  std::optional<int64_t> previous;
  maintenance.Retry([&](const iceberg::TableMetadata& now) {
    const auto history = now.History(maintenance.branch);
    if (std::ranges::count(history, target, &iceberg::Snapshot::id) == 0)
      throw UserError("The snapshot {} is not in the history of '{}'.", target, maintenance.branch);
    if (!previous || history[0]->id != target) previous = history[0]->id;
    return history[0]->id == target ||
           maintenance.table.Commit(now, {.head_id = target, .branch = maintenance.branch});
  });
  return {{Value(*previous), Value(target)}};
}

Rows CreateTag(const Maintenance& table, const Value::List& arguments) {
  const std::string& tag = arguments[1].bytes();
  std::optional<int64_t> id = Number(arguments[2]);
  table.Retry([&](const iceberg::TableMetadata& now) {
    const iceberg::Snapshot* snapshot =
        id ? now.FindSnapshot(id) : now.FindRef(iceberg::kMainBranch);
    if (snapshot == nullptr) throw UserError("The table has no such snapshot.");
    id = snapshot->id;
    if (now.FindRef(tag) == snapshot && now.IsTag(tag)) return true;
    if (now.FindRef(tag) != nullptr || tag == iceberg::kMainBranch)
      throw UserError("The table already has a tag or branch '{}'.", tag);
    return table.table.Commit(now, {.head_id = id, .branch = tag, .is_tag = true});
  });
  return {{Value(*id)}};
}

Rows DropTag(const Maintenance& table, const Value::List& arguments) {
  const std::string& tag = arguments[1].bytes();
  std::optional<int64_t> id;
  table.Retry([&](const iceberg::TableMetadata& now) {
    if (!now.IsTag(tag) && !id) throw UserError("The table has no tag '{}'.", tag);
    if (!now.IsTag(tag)) return true;
    id = now.FindRef(tag)->id;
    return table.table.Commit(now, {.removed_refs = {tag}});
  });
  return {{Value(*id)}};
}

Rows RegisterTable(const Maintenance& table, const Value::List& arguments) {
  const iceberg::TableId& id = table.table.id();
  const std::string& file = arguments[1].bytes();
  // A catalog's server may reach stores that Moulin can't.
  const bool is_uri = file.find("://") != std::string::npos;
  if (!table.table.metastore().Register(id, is_uri ? file : iceberg::LocationOf(file)))
    throw UserError("The table {} already exists.", id.ToString());
  const iceberg::TableMetadata metadata = table.table.Load();
  const iceberg::Snapshot* head = metadata.FindRef(iceberg::kMainBranch);
  if (head == nullptr) return {Value::List(3)};
  Value::List row = {Value(head->id)};
  for (const char* key : {"total-records", "total-data-files"}) {
    const std::optional<int64_t> total = ParseInt64(head->Find(key));
    row.push_back(total ? Value(*total) : Value());
  }
  return {row};
}

iceberg::TableId ParseTableName(const std::string& catalog, std::string_view text) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (const char c : text) {
    is_quoted ^= c == '`';
    if (c == '.' && !is_quoted) {
      parts.emplace_back();
    } else if (c != '`') {
      parts.back() += c;
    }
  }
  if (parts.size() == 3 && parts[0] == catalog) parts.erase(parts.begin());
  if (parts.size() != 2) throw UserError("Name the table as 'database.table', not as '{}'.", text);
  return {parts[0], parts[1]};
}

Schema Counts(std::initializer_list<const char*> names) {
  Schema schema;
  for (const char* name : names) schema.push_back({name, Type::BigInt()});
  return schema;
}

}  // namespace

std::vector<Procedure> IcebergProcedures(const Environment& environment, const std::string& catalog,
                                         const std::shared_ptr<iceberg::Metastore>& metastore) {
  std::vector<Procedure> procedures;
  const auto add = [&](const char* name, Schema parameters, Schema result,
                       Rows (*run)(const Maintenance&, const Value::List&)) {
    parameters.insert(parameters.begin(), {"table", Type::String().NotNull()});
    procedures.push_back({name, parameters, std::move(result),
                          [&environment, catalog, metastore, run](const Value::List& arguments) {
                            const iceberg::Table table(
                                environment, metastore,
                                ParseTableName(catalog, arguments[0].bytes()));
                            iceberg::ManifestCache cache(table.environment());
                            return run({table, cache}, arguments);
                          }});
  };
  const Field branch = {"branch", Type::String()};
  const Field older_than = {"older_than", Type::TimestampLtz(3)};
  add("rewrite_data_files", {branch},
      Counts({"rewritten_data_files_count", "added_data_files_count", "rewritten_bytes_count",
              "removed_delete_files_count"}),
      RewriteDataFiles);
  add("rewrite_delete_files", {branch}, Counts({"removed_delete_files_count"}), RewriteDeleteFiles);
  add("rewrite_manifests", {branch}, Counts({"rewritten_manifests_count"}), RewriteManifests);
  add("update_index", {}, Counts({"indexed_data_files_count"}), UpdateIndex);
  add("expire_snapshots", {older_than, {"retain_last", Type::BigInt()}},
      Counts({"expired_snapshots_count", "deleted_files_count"}), ExpireSnapshots);
  add("remove_orphan_files",
      {older_than, {"location", Type::String()}, {"dry_run", Type::Boolean()}},
      {{"orphan_file_location", Type::String()}}, RemoveOrphanFiles);
  add("rollback_to_snapshot", {{"snapshot_id", Type::BigInt().NotNull()}, branch},
      Counts({"previous_snapshot_id", "current_snapshot_id"}), RollBack);
  const Field tag = {"tag", Type::String().NotNull()};
  add("create_tag", {tag, {"snapshot_id", Type::BigInt()}}, Counts({"snapshot_id"}), CreateTag);
  add("drop_tag", {tag}, Counts({"snapshot_id"}), DropTag);
  add("register_table", {{"metadata_file", Type::String().NotNull()}},
      Counts({"current_snapshot_id", "total_records_count", "total_data_files_count"}),
      RegisterTable);
  return procedures;
}

}  // namespace moulin
