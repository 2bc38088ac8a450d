#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/iceberg/iceberg_table.h"
#include "iceberg/manifest.h"
#include "runtime/sink.h"

namespace moulin {

extern const Option<std::string> kIcebergOnTableAhead;

// The committable for files that were written by that version of the table, in its current spec.
std::string EncodeIcebergCommittable(const iceberg::TableMetadata& table,
                                     std::vector<iceberg::DataFile> files);

std::unique_ptr<Committer> MakeIcebergCommitter(const Environment& environment,
                                                const IcebergTable& table,
                                                const std::optional<std::string>& state);

}  // namespace moulin
