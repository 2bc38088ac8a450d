#pragma once

#include <cstdint>

#include "iceberg/snapshot_update.h"

namespace moulin::iceberg {

// Makes `update` replace the partitions that it adds rows to, or all of a table without partitions.
// If another writer has changed rows there since `start_sequence_number`, that is refused by name.
void ReplacePartitions(Storage& storage, const TableMetadata& base, int64_t start_sequence_number,
                       ManifestCache& cache, SnapshotUpdate& update);

}  // namespace moulin::iceberg
