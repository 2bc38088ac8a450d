#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/environment.h"
#include "iceberg/manifest_list.h"
#include "iceberg/metastore.h"

namespace moulin::iceberg {

// Positive, and as good as unique.
inline int64_t NewSnapshotId(Random& random) {
  return static_cast<int64_t>(random.Next() >> 1 | 1);
}

// New data files, in one or more manifests that are already written. They and their entries name
// the snapshot to come: the specification lets entries inherit it, but PyIceberg misreads those.
struct Append {
  std::vector<ManifestFile> manifests;
  int64_t data_bytes = 0;
  // For the snapshot, besides the standard entries.
  OptionMap summary;
  // The branch, and the properties to change in the same commit.
  TableMetadata::Change change;
};

// Makes one attempt to add one snapshot to exactly `base`, with the outcomes of Metastore::Commit.
// The append's own manifests are kept, whatever happens.
bool TryAppend(const Environment& environment, Metastore& metastore, const TableId& id,
               const TableMetadata& base, Append append);

}  // namespace moulin::iceberg
