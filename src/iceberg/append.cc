#include "iceberg/append.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "iceberg/manifest.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

// One attempt at a snapshot.
class SnapshotBuilder {
 public:
  SnapshotBuilder(const Environment& environment, const TableMetadata& base,
                  const std::string& branch)
      : storage_(environment.storage), random_(environment.make_random()), base_(base) {
    // A new branch starts from the main one.
    parent_ = base.FindRef(base.FindRef(branch) != nullptr ? branch : kMainBranch);
    if (parent_ != nullptr) snapshot_.parent_id = parent_->id;
    snapshot_.sequence_number = base.last_sequence_number() + 1;
  }

  Snapshot Build(const Append& append) {
    // The id is taken if this append was made before, and rolled back.
    snapshot_.id = append.manifests.at(0).added_snapshot_id;
    while (base_.FindSnapshot(snapshot_.id) != nullptr) snapshot_.id = NewSnapshotId(random_);
    std::vector<ManifestFile> manifests;
    for (const ManifestFile& added : append.manifests) {
      manifests.push_back(Adopt(added.added_snapshot_id == snapshot_.id ? added : Renumber(added)));
    }
    if (parent_ != nullptr) CarryOver(ReadManifestList(storage_, *parent_), manifests);
    Summarise(append);
    snapshot_.manifest_list = NewPath(fmt::format("snap-{}-{}.avro", snapshot_.id, random_.Uuid()));
    storage_.WriteAll(snapshot_.manifest_list, EncodeManifestList(manifests, snapshot_));
    return snapshot_;
  }

  void DiscardFiles() {
    for (const std::string& path : written_) storage_.Discard(path);
  }

 private:
  std::string NewPath(std::string_view name) {
    return written_.emplace_back(base_.MetadataPath(name));
  }

  ManifestFile Adopt(ManifestFile manifest) const {
    manifest.added_snapshot_id = snapshot_.id;
    manifest.sequence_number = snapshot_.sequence_number;
    manifest.min_sequence_number =
        std::min(manifest.min_sequence_number, snapshot_.sequence_number);
    return manifest;
  }

  ManifestFile Renumber(const ManifestFile& manifest) {
    ManifestWriter writer(base_, manifest.spec_id);
    ReadLiveEntries(storage_, base_, manifest, [&](ManifestEntry& entry) {
      writer.Add({.snapshot_id = snapshot_.id, .file = std::move(entry.file)});
    });
    return writer.WriteTo(storage_, NewPath(random_.Uuid() + "-m0.avro"));
  }

  // Only manifests of a like size are merged, so an entry is rewritten once for each size that it
  // grows through, and not once for each merge.
  void CarryOver(const std::vector<ManifestFile>& old, std::vector<ManifestFile>& manifests) {
    const bool merges = kMergeManifests.Get(base_.properties());
    const int64_t fan_in = std::max<int64_t>(kMinCountToMerge.Get(base_.properties()), 2);
    const int64_t target_bytes = kManifestTargetSize.Get(base_.properties()).bytes;
    std::map<std::pair<int, int>, std::vector<ManifestFile>> by_spec_and_size;
    for (const ManifestFile& manifest : old) {
      if (manifest.has_counts && manifest.live_files() == 0) continue;
      if (!merges || manifest.holds_deletes || manifest.length > target_bytes / 2) {
        manifests.push_back(manifest);
        continue;
      }
      int size_class = 0;
      for (int64_t files = manifest.live_files(); files >= fan_in; files /= fan_in) ++size_class;
      by_spec_and_size[{manifest.spec_id, size_class}].push_back(manifest);
    }
    for (const auto& [key, group] : by_spec_and_size) {
      if (std::ssize(group) >= fan_in) {
        Merge(group, target_bytes, manifests);
      } else {
        manifests.insert(manifests.end(), group.begin(), group.end());
      }
    }
  }

  void Merge(const std::vector<ManifestFile>& group, int64_t target_bytes,
             std::vector<ManifestFile>& manifests) {
    for (auto next = group.begin(); next != group.end();) {
      ManifestWriter writer(base_, next->spec_id);
      for (int64_t bytes = 0; next != group.end() && bytes + next->length <= target_bytes; ++next) {
        bytes += next->length;
        ReadLiveEntries(storage_, base_, *next, [&](ManifestEntry& entry) {
          entry.status = ManifestEntry::Status::kExisting;
          writer.Add(entry);
        });
      }
      manifests.push_back(Adopt(writer.WriteTo(storage_, NewPath(random_.Uuid() + "-m0.avro"))));
    }
  }

  void Summarise(const Append& append) {
    ManifestFile::Counts added;
    for (const ManifestFile& manifest : append.manifests) {
      added.files += manifest.added.files;
      added.rows += manifest.added.rows;
    }
    snapshot_.summary = append.summary;
    snapshot_.summary.insert(
        {{"operation", "append"}, {"engine-name", "moulin"}, {"engine-version", MOULIN_VERSION}});
    Count("data-files", added.files);
    Count("records", added.rows);
    Count("files-size", append.data_bytes);
    for (const char* name : {"delete-files", "position-deletes", "equality-deletes"})
      Count(name, 0);
  }

  // A total that the parent lacks stays unknown.
  void Count(const std::string& name, int64_t added) {
    if (added > 0) snapshot_.summary["added-" + name] = std::to_string(added);
    std::optional<int64_t> before = 0;
    if (parent_ != nullptr) {
      const auto total = parent_->summary.find("total-" + name);
      before = total == parent_->summary.end() ? std::nullopt : ParseInt64(total->second);
    }
    if (before) snapshot_.summary["total-" + name] = std::to_string(*before + added);
  }

  Storage& storage_;
  Random random_;
  const TableMetadata& base_;
  const Snapshot* parent_;
  Snapshot snapshot_;
  std::vector<std::string> written_;
};

}  // namespace

bool TryAppend(const Environment& environment, Metastore& metastore, const TableId& id,
               const TableMetadata& base, Append append) {
  SnapshotBuilder builder(environment, base, append.change.branch);
  append.change.snapshot = builder.Build(append);
  if (metastore.Commit(id, base, append.change)) return true;
  builder.DiscardFiles();
  return false;
}

}  // namespace moulin::iceberg
