#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "iceberg/maintenance/maintenance.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

// Only manifests of a like size are merged, so an entry is rewritten once for each size that it
// grows through, and not once for each merge.
std::vector<ManifestFile> ChooseManifests(const std::vector<ManifestFile>& manifests,
                                          const OptionMap& properties, bool is_thorough) {
  const int64_t fan_in = is_thorough ? 2 : std::max<int64_t>(kMinCountToMerge.Get(properties), 2);
  const int64_t target_bytes = kManifestTargetSize.Get(properties).bytes;
  std::map<std::tuple<int, bool, int>, std::vector<const ManifestFile*>> alike;
  for (const ManifestFile& manifest : manifests) {
    if (manifest.is_spent() || manifest.length > target_bytes / 2) continue;
    int size_class = 0;
    for (int64_t files = manifest.live_files(); !is_thorough && files >= fan_in; files /= fan_in)
      ++size_class;
    alike[{manifest.spec_id, manifest.holds_deletes, size_class}].push_back(&manifest);
  }
  std::vector<ManifestFile> chosen;
  for (const auto& [kind, group] : alike) {
    if (std::ssize(group) < fan_in) continue;
    for (const ManifestFile* manifest : group) chosen.push_back(*manifest);
  }
  return chosen;
}

}  // namespace

bool HasManifestsToMerge(const std::vector<ManifestFile>& manifests, const OptionMap& properties) {
  return kMergeManifests.Get(properties) && !ChooseManifests(manifests, properties, false).empty();
}

int64_t MergeManifests(const Maintenance& maintenance, bool is_thorough) {
  Storage& storage = maintenance.table.storage();
  const TableMetadata table = maintenance.table.Load();
  const Snapshot* head = table.FindRef(maintenance.branch);
  if (head == nullptr) return 0;
  if (table.format_version() < 2) throw UserError("The table is in format version 1.");
  const OptionMap properties = table.PropertiesUnder(maintenance.options);
  SnapshotUpdate update{.operation = "replace",
                        .summary = {{kMaintenanceKey, "rewrite-manifests"}},
                        .change = {.branch = maintenance.branch}};
  Random random = maintenance.table.environment().make_random();
  ManifestStager stager(storage, table, NewSnapshotId(random), random.Uuid() + "-m");
  for (const ManifestFile& manifest :
       ChooseManifests(ReadManifestList(storage, *head), properties, is_thorough)) {
    maintenance.CheckCancelled();
    update.merged_manifests.insert(manifest.path);
    ReadLiveEntries(storage, table, manifest, [&](ManifestEntry& entry) {
      entry.status = ManifestEntry::Status::kExisting;
      stager.Add(std::move(entry));
    });
  }
  if (update.merged_manifests.empty()) return 0;
  update.staged = stager.Finish();

  maintenance.Retry([&](const TableMetadata& now) {
    if (now.FindSnapshot(update.staged.snapshot_id) != nullptr) return true;
    std::set<std::string> missing = update.merged_manifests;
    // In a table that was upgraded meanwhile, the entries have row ids that these copies lack.
    if (now.FindRef(maintenance.branch) != nullptr &&
        now.format_version() == table.format_version()) {
      for (const ManifestFile& manifest :
           ReadManifestList(storage, *now.FindRef(maintenance.branch)))
        missing.erase(manifest.path);
    }
    if (!missing.empty()) throw RetryableError("Another writer rewrote manifests meanwhile.");
    return TryCommit(maintenance.table, now, update).has_value();
  });
  return std::ssize(update.merged_manifests);
}

}  // namespace moulin::iceberg
