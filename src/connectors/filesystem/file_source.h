#pragma once

#include <memory>

#include "table/connector.h"

namespace moulin {

OptionSpecs FileSourceOptions();
Schema FileMetadata();
std::shared_ptr<const Source> MakeFileSource(const TableUse& use, const ScanRequest& request);

}  // namespace moulin
