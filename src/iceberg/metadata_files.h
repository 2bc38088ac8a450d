#pragma once

// For the catalogs that write metadata files themselves.

#include <string>

#include "base/storage.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// An absolute path, with its scheme.
std::string LocationOf(std::string_view folder);
TableMetadata ReadMetadataFile(Storage& storage, const std::string& file);
// Once `next` has replaced `base`: removes the files that left the log, oldest first, if the table
// asks for that.
void DiscardOldMetadata(Storage& storage, const TableMetadata& base, const TableMetadata& next);

}  // namespace moulin::iceberg
