#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "iceberg/maintenance/maintenance.h"
#include "iceberg/metadata_files.h"
#include "iceberg/writer_progress.h"

namespace moulin::iceberg {
namespace {

// The files that a table needs. Any failure to read is passed on, so that nothing is removed.
class NeededFiles {
 public:
  NeededFiles(const Maintenance& maintenance, const TableMetadata& table)
      : storage_(maintenance.table.storage()), table_(table) {
    Add(table.file());
    Add(table.MetadataPath("version-hint.text"));
    for (const std::string& path : table.PreviousFiles()) Add(path);
    for (const StatisticsFile& file : table.statistics()) Add(file.path);
    std::unordered_set<std::string> manifests;
    for (const auto& [id, snapshot] : table.snapshots()) {
      maintenance.CheckCancelled();
      Add(snapshot.manifest_list);
      for (const ManifestFile& manifest : ReadManifestList(storage_, snapshot)) {
        Add(manifest.path);
        if (!manifests.insert(manifest.path).second) continue;
        ReadLiveEntries(storage_, table, manifest, [&](auto& entry) { Add(entry.file.path); });
      }
    }
  }

  // By its name alone, since one file can have many paths: by links, mounts and other schemes.
  bool Holds(std::string_view path) const { return names_.contains(std::string(BaseName(path))); }

  // No checkpoint can be seen from here, but each names only manifests that lie beside the others.
  void AddIfPending(const std::string& path) {
    if (!MayBePending(table_, path) || Holds(path)) return;
    Add(path);
    const std::string bytes = storage_.ReadAll(path);
    // A writer was killed as it made the file, so no checkpoint has it.
    if (bytes.empty()) return;
    DecodeManifest(table_, PartitionSpec::kNone, bytes, path,
                   [&](auto& entry) { Add(entry.file.path); });
  }

 private:
  void Add(std::string_view path) { names_.emplace(BaseName(path)); }

  Storage& storage_;
  const TableMetadata& table_;
  std::unordered_set<std::string> names_;
};

std::vector<FileInfo> ListFolder(Storage& storage, const std::string& root) {
  std::vector<FileInfo> files = storage.ListDeeply(root);
  // Other programs keep their own things in hidden files and folders.
  std::erase_if(files, [&](const FileInfo& file) {
    const std::string_view rest = std::string_view(file.path).substr(root.size() - 1);
    return rest.find("/.") != std::string_view::npos || rest.find("/_") != std::string_view::npos;
  });
  return files;
}

}  // namespace

std::vector<std::string> RemoveOrphanFiles(const Maintenance& maintenance,
                                           const OrphanOptions& options) {
  Storage& storage = maintenance.table.storage();
  if (options.older_than_millis >
      maintenance.table.environment().clock.NowMillis() - kMinOrphanAgeMillis) {
    throw UserError(
        "Files under a day old can't be removed: a writer may be about to commit them.");
  }
  const TableMetadata first = maintenance.table.Load();
  CheckCollectsGarbage(first);
  const std::string root = JoinPath(CanonicalPath(first.location()), "");
  const std::string wanted = JoinPath(CanonicalPath(options.location.value_or(root)), "");
  if (!wanted.starts_with(root))
    throw UserError("'{}' is not in the table's folder, '{}'.", *options.location,
                    first.location());

  // Listed first, so that a file which is committed meanwhile is in the metadata that is read next.
  const std::vector<FileInfo> listed = ListFolder(storage, root);
  const std::vector<FileInfo> beside_manifests = storage.List(first.MetadataPath(""));
  const TableMetadata table = maintenance.table.Load();
  if (table.uuid() != first.uuid()) throw RetryableError("The table was replaced meanwhile.");
  if (!table.file().ends_with(".json"))
    throw UserError("The catalog does not tell which metadata file is the current one.");
  NeededFiles needed(maintenance, table);
  for (const FileInfo& file : beside_manifests) needed.AddIfPending(file.path);

  std::vector<std::string> orphans;
  for (const FileInfo& file : listed) {
    if (needed.Holds(file.path) || BaseName(file.path) == "catalog.db") continue;
    const bool is_old = file.modified_millis < options.older_than_millis;
    const bool is_metadata = file.path.ends_with(".metadata.json") && file.size > 0;
    if (is_metadata && (is_old || storage.Stat(file.path)) &&
        ReadMetadataFile(storage, file.path).uuid() != table.uuid()) {
      throw UserError("'{}' is another table's, so this one does not have its folder to itself.",
                      file.path);
    }
    if (is_old && file.path.starts_with(wanted)) orphans.push_back(file.path);
  }
  // In the order that they were made, which a hadoop catalog relies on for its versions.
  std::ranges::sort(orphans, {}, [](const std::string& path) {
    return std::pair(path.size(), std::string_view(path));
  });
  for (const std::string& path : options.is_dry_run ? std::vector<std::string>() : orphans) {
    maintenance.CheckCancelled();
    storage.RemoveFile(path);
  }
  return orphans;
}

}  // namespace moulin::iceberg
