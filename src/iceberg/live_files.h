#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/environment.h"
#include "iceberg/manifest.h"

namespace moulin::iceberg {

// A live entry of a manifest. Its metrics are only those that tell which deletes apply.
using LiveFile = std::shared_ptr<const ManifestEntry>;

LiveFile MakeLiveFile(const TableMetadata& table, ManifestEntry entry);

struct LiveFiles {
  std::vector<LiveFile> data;
  std::vector<LiveFile> deletes;
};

// Reads each manifest once, so that looking at a table again costs what has changed.
class ManifestCache {
 public:
  explicit ManifestCache(const Environment& environment)
      : storage_(environment.storage), charge_(environment.memory) {}

  const std::vector<LiveFile>& FilesOf(const TableMetadata& table, const ManifestFile& manifest);
  LiveFiles FilesOf(const TableMetadata& table, const Snapshot& snapshot);
  // Forgets the manifests that were not asked for since the last call.
  void Trim();

 private:
  struct Entry {
    std::vector<LiveFile> files;
    bool was_used = true;
  };

  Storage& storage_;
  MemoryCharge charge_;
  std::map<std::string, Entry> entries_;
};

}  // namespace moulin::iceberg
