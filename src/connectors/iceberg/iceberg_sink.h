#pragma once

#include <memory>

#include "connectors/iceberg/iceberg_table.h"

namespace moulin {

OptionSpecs IcebergSinkOptions();
std::shared_ptr<const Sink> MakeIcebergSink(IcebergTable table, const WriteRequest& request);

}  // namespace moulin
