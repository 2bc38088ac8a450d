#include "iceberg/snapshot_update.h"

#include <algorithm>

#include "base/text.h"

namespace moulin::iceberg {
namespace {

using Status = ManifestEntry::Status;

// One attempt at a snapshot.
class SnapshotBuilder {
 public:
  SnapshotBuilder(const Environment& environment, const TableMetadata& base,
                  const SnapshotUpdate& update)
      : storage_(environment.storage),
        name_(environment.make_random().Uuid()),
        base_(base),
        update_(update),
        parent_(base.BaseOf(update.change.branch)),
        snapshot_{.id = update.staged.snapshot_id,
                  .sequence_number = base.last_sequence_number() + 1,
                  .timestamp_millis = environment.clock.NowMillis()} {
    if (parent_ == nullptr) return;
    snapshot_.parent_id = parent_->id;
    snapshot_.timestamp_millis = std::max(snapshot_.timestamp_millis, parent_->timestamp_millis);
  }

  const std::vector<ManifestFile>& manifests() const { return manifests_; }

  Snapshot Build() {
    for (const ManifestFile& staged : update_.staged.manifests) Adopt(staged);
    if (parent_ != nullptr) CarryOver();
    if (base_.format_version() >= 3) AssignRowIds();
    Summarise();
    snapshot_.manifest_list = written_.emplace_back(
        base_.MetadataPath(fmt::format("snap-{}-1-{}.avro", snapshot_.id, name_)));
    storage_.WriteAll(snapshot_.manifest_list, EncodeManifestList(manifests_, snapshot_));
    return snapshot_;
  }

  void DiscardFiles() {
    for (const std::string& path : written_) storage_.Discard(path);
  }

 private:
  void Adopt(ManifestFile manifest) {
    manifest.sequence_number = snapshot_.sequence_number;
    manifest.min_sequence_number =
        std::min(manifest.min_sequence_number, snapshot_.sequence_number);
    manifests_.push_back(std::move(manifest));
  }

  bool IsRemoved(const DataFile& file) const { return update_.removed_files.contains(file.Id()); }

  void CarryOver() {
    ManifestStager rewritten(storage_, base_, snapshot_.id, name_ + "-m");
    for (const ManifestFile& manifest : ReadManifestList(storage_, *parent_)) {
      if (manifest.is_spent() || update_.merged_manifests.contains(manifest.path)) continue;
      if (update_.removed_files.empty() ||
          std::ranges::none_of(update_.cache->FilesOf(base_, manifest),
                               [&](const LiveFile& entry) { return IsRemoved(entry->file); })) {
        manifests_.push_back(manifest);
        continue;
      }
      ReadLiveEntries(storage_, base_, manifest, [&](ManifestEntry& entry) {
        entry.status = IsRemoved(entry.file) ? Status::kDeleted : Status::kExisting;
        if (entry.status == Status::kDeleted) removed_.Add(entry.file);
        rewritten.Add(std::move(entry));
      });
    }
    for (const ManifestFile& manifest : rewritten.Finish().manifests) {
      written_.push_back(manifest.path);
      Adopt(manifest);
    }
  }

  void AssignRowIds() {
    snapshot_.first_row_id = base_.next_row_id();
    for (ManifestFile& manifest : manifests_) {
      if (manifest.holds_deletes || manifest.first_row_id) continue;
      manifest.first_row_id = *snapshot_.first_row_id + snapshot_.added_rows;
      snapshot_.added_rows += manifest.added.rows + manifest.existing.rows;
    }
  }

  void Summarise() {
    static constexpr const char* kNames[] = {"data-files",       "records",
                                             "files-size",       "delete-files",
                                             "position-deletes", "equality-deletes"};
    OptionMap& summary = snapshot_.summary = update_.summary;
    summary.insert({{"operation", update_.operation},
                    {"engine-name", "moulin"},
                    {"engine-version", MOULIN_VERSION}});
    for (size_t kind = 0; const std::string name : kNames) {
      const int64_t added = update_.staged.added.counts[kind];
      const int64_t removed = removed_.counts[kind];
      if (added > 0) summary["added-" + name] = std::to_string(added);
      if (removed > 0)
        summary[(kind <= FileTotals::kRecords ? "deleted-" : "removed-") + name] =
            std::to_string(removed);
      // A total that the parent lacks stays unknown.
      const std::optional<int64_t> before =
          parent_ == nullptr ? 0 : ParseInt64(parent_->Find("total-" + name));
      if (before) summary["total-" + name] = std::to_string(*before + added - removed);
      ++kind;
    }
    if (summary.contains(kMaintenanceKey) && !parent_->Find(kWatermarkKey).empty())
      summary[kWatermarkKey] = parent_->Find(kWatermarkKey);
  }

  Storage& storage_;
  const std::string name_;
  const TableMetadata& base_;
  const SnapshotUpdate& update_;
  const Snapshot* parent_;
  Snapshot snapshot_;
  std::vector<ManifestFile> manifests_;
  FileTotals removed_;
  std::vector<std::string> written_;
};

}  // namespace

void FileTotals::Add(const DataFile& file) {
  ++counts[file.content == Content::kData ? kDataFiles : kDeleteFiles];
  counts[file.content == Content::kData              ? kRecords
         : file.content == Content::kPositionDeletes ? kPositionDeletes
                                                     : kEqualityDeletes] += file.rows;
  counts[kBytes] += file.content_bytes.value_or(file.bytes);
}

ManifestStager::ManifestStager(Storage& storage, const TableMetadata& table, int64_t snapshot_id,
                               std::string name)
    : staged_{snapshot_id},
      manifests_(table, [this, &storage, &table, name = std::move(name)](ManifestWriter& full) {
        const std::string path =
            table.MetadataPath(fmt::format("{}{}.avro", name, staged_.manifests.size()));
        staged_.manifests.push_back(full.WriteTo(storage, path));
        staged_.manifests.back().added_snapshot_id = staged_.snapshot_id;
      }) {}

void ManifestStager::Add(ManifestEntry entry) {
  if (entry.status == Status::kAdded) staged_.added.Add(entry.file);
  if (entry.status != Status::kExisting) entry.snapshot_id = staged_.snapshot_id;
  manifests_.Add(entry);
}

StagedFiles ManifestStager::Finish() {
  manifests_.Flush();
  return staged_;
}

std::optional<std::vector<ManifestFile>> TryCommit(const Table& table, const TableMetadata& base,
                                                   const SnapshotUpdate& update) {
  SnapshotBuilder builder(table.environment(), base, update);
  TableChange change = update.change;
  change.snapshot = builder.Build();
  if (table.Commit(base, change)) return builder.manifests();
  builder.DiscardFiles();
  return std::nullopt;
}

}  // namespace moulin::iceberg
