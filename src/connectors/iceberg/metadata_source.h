#pragma once

#include <memory>

#include "connectors/iceberg/iceberg_table.h"

namespace moulin {

// Reads the metadata table that the options name.
std::shared_ptr<const Source> MakeMetadataSource(IcebergTable table, Schema columns);

}  // namespace moulin
