#pragma once

// The table properties that name columns.

#include "base/options.h"
#include "iceberg/schema.h"

namespace moulin::iceberg {

// Refuses one that names no column, unless `accepted` has it too.
void CheckColumnProperties(const TableSchema& schema, const OptionMap& properties,
                           const OptionMap& accepted);

// They follow a column that is renamed, and go with one that is dropped.
OptionMap CarryOverColumnProperties(OptionMap properties, const TableSchema& before,
                                    const TableSchema& after);

}  // namespace moulin::iceberg
