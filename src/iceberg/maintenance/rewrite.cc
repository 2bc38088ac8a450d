#include "iceberg/maintenance/rewrite.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "iceberg/delete_index.h"

namespace moulin::iceberg {
namespace {

std::unordered_set<std::string> IdsOf(const LiveFiles& files) {
  std::unordered_set<std::string> ids;
  for (const auto* list : {&files.data, &files.deletes}) {
    for (const LiveFile& entry : *list) ids.insert(entry->file.Id());
  }
  return ids;
}

ManifestStager NewStager(const Table& table, const TableMetadata& metadata) {
  Random random = table.environment().make_random();
  return {table.storage(), metadata, NewSnapshotId(random), random.Uuid() + "-m"};
}

}  // namespace

Rewrite::Rewrite(const Maintenance& maintenance, const TableMetadata& table, const LiveFiles& files,
                 const char* task)
    : maintenance_(maintenance),
      read_(*table.FindRef(maintenance.branch)),
      format_version_(table.format_version()),
      files_(files),
      update_{.cache = &maintenance.cache,
              .summary = {{kMaintenanceKey, task}},
              .change = {.branch = maintenance.branch}},
      stager_(NewStager(maintenance.table, table)),
      factory_(maintenance.table.environment(), table, maintenance.options, [this](DataFile file) {
        // Rows keep their age, so that equality deletes made since they were read still reach them.
        const bool is_data = file.content == Content::kData;
        stager_.Add(
            {.sequence_number = is_data ? std::optional(read_.sequence_number) : std::nullopt,
             .file = std::move(file)});
      }) {}

void Rewrite::Remove(const LiveFile& file) { update_.removed_files.insert(file->file.Id()); }

void Rewrite::Validate(const TableMetadata& now) const {
  const auto conflict = [](std::string_view what) {
    return RetryableError("Another writer {} meanwhile.", what);
  };
  if (now.format_version() != format_version_) throw conflict("raised the format version");
  const std::vector<const Snapshot*> history = now.History(maintenance_.branch);
  if (std::ranges::count(history, read_.id, &Snapshot::id) == 0)
    throw conflict("rolled back or expired the snapshot that was read");
  if (history[0]->id == read_.id) return;

  LiveFiles current = maintenance_.cache.FilesOf(now, *history[0]);
  const std::unordered_set<std::string> current_ids = IdsOf(current);
  for (const std::string& id : update_.removed_files) {
    if (!current_ids.contains(id)) throw conflict(fmt::format("removed '{}'", id));
  }
  const std::unordered_set<std::string> read_ids = IdsOf(files_);
  std::erase_if(current.deletes, [&](const LiveFile& entry) {
    return entry->file.content == Content::kEqualityDeletes || read_ids.contains(entry->file.Id());
  });
  const DeleteIndex new_positions(now, current.deletes);
  for (const LiveFile& data : relied_on_) {
    // Its rows may be in another file now, which the deletes that we remove would have reached.
    if (!current_ids.contains(data->file.path))
      throw conflict(fmt::format("removed '{}'", data->file.path));
    if (!new_positions.For(*data).empty())
      throw conflict(fmt::format("deleted rows of '{}'", data->file.path));
  }
}

void Rewrite::Commit() {
  factory_.FinishDeletes();
  update_.staged = stager_.Finish();
  // Other engines' compactions look for new position deletes in no "replace" snapshot, and would
  // bring those rows back.
  update_.operation =
      update_.staged.added.counts[FileTotals::kDeleteFiles] > 0 ? "delete" : "replace";
  bool may_be_committed = false;
  try {
    maintenance_.Retry([&](const TableMetadata& now) {
      if (now.FindSnapshot(update_.staged.snapshot_id) != nullptr) return true;
      Validate(now);
      const bool before = std::exchange(may_be_committed, true);
      const bool is_done = TryCommit(maintenance_.table, now, update_).has_value();
      may_be_committed = before || is_done;
      return is_done;
    });
  } catch (...) {
    if (may_be_committed) {
      factory_.Keep();
      throw;
    }
    for (const ManifestFile& manifest : update_.staged.manifests)
      maintenance_.table.storage().Discard(manifest.path);
    throw;
  }
  factory_.Keep();
}

}  // namespace moulin::iceberg
