#pragma once

#include <vector>

#include "expr/expr.h"
#include "iceberg/scan.h"

namespace moulin {

// What conditions over `columns` say of the values that are wanted.
std::vector<iceberg::ColumnRange> RangesOf(const ExprList& filters, const ParquetFields& columns);

}  // namespace moulin
