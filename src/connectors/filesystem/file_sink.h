#pragma once

#include <memory>

#include "table/connector.h"

namespace moulin {

OptionSpecs FileSinkOptions();
SinkNeeds PlanFileSink(const TableUse& use, const SinkPlanning& planning);
std::shared_ptr<const Sink> MakeFileSink(const TableUse& use, const WriteRequest& request);

}  // namespace moulin
