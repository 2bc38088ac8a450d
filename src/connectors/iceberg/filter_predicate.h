#pragma once

#include "expr/expr.h"
#include "iceberg/predicate.h"

namespace moulin {

// What conditions over `columns` say of the rows that are wanted.
iceberg::Predicate PredicateOf(const ExprList& filters, const ParquetFields& columns);

}  // namespace moulin
