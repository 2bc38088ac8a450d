#include "iceberg/live_files.h"

#include <algorithm>

namespace moulin::iceberg {
namespace {

constexpr int64_t kBytesPerFile = 1024;

}  // namespace

LiveFile MakeLiveFile(const TableMetadata& table, ManifestEntry entry) {
  DataFile& file = entry.file;
  const std::vector<int>& keys =
      file.content == Content::kData ? table.schema().identifier_ids : file.equality_ids;
  for (DataFile::Metrics* metrics : {&file.null_counts, &file.lower_bounds, &file.upper_bounds})
    std::erase_if(*metrics,
                  [&](auto& metric) { return std::ranges::count(keys, metric.first) == 0; });
  file.column_sizes = file.value_counts = file.nan_counts = {};
  file.split_offsets = Value::List();
  return std::make_shared<const ManifestEntry>(std::move(entry));
}

const std::vector<LiveFile>& ManifestCache::FilesOf(const TableMetadata& table,
                                                    const ManifestFile& manifest) {
  // With what its entries inherit.
  const std::string key = fmt::format("{} {} {}", manifest.path, manifest.sequence_number,
                                      manifest.first_row_id.value_or(-1));
  auto found = entries_.find(key);
  if (found == entries_.end()) {
    Entry entry;
    if (!manifest.is_spent()) {
      ReadLiveEntries(storage_, table, manifest, [&](ManifestEntry& each) {
        entry.files.push_back(MakeLiveFile(table, std::move(each)));
      });
    }
    charge_.Add(kBytesPerFile * std::ssize(entry.files));
    found = entries_.emplace(key, std::move(entry)).first;
  }
  found->second.was_used = true;
  return found->second.files;
}

LiveFiles ManifestCache::FilesOf(const TableMetadata& table, const Snapshot& snapshot) {
  LiveFiles files;
  for (const ManifestFile& manifest : ReadManifestList(storage_, snapshot)) {
    std::ranges::copy(FilesOf(table, manifest),
                      std::back_inserter(manifest.holds_deletes ? files.deletes : files.data));
  }
  return files;
}

void ManifestCache::Trim() {
  std::erase_if(entries_, [](const auto& entry) { return !entry.second.was_used; });
  charge_.Set(0);
  for (auto& [key, entry] : entries_) {
    entry.was_used = false;
    charge_.Add(kBytesPerFile * std::ssize(entry.files));
  }
}

}  // namespace moulin::iceberg
