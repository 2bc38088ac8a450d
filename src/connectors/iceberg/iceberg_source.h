#pragma once

#include <memory>

#include "connectors/iceberg/iceberg_table.h"

namespace moulin {

std::shared_ptr<const Source> MakeIcebergSource(IcebergTable table, const ScanRequest& request);

}  // namespace moulin
