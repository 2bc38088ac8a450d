#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// Gives each row once for each projection: for grouping sets and, over one row, for VALUES.
struct ExpandSpec {
  std::vector<ExprList> projections;
};

std::unique_ptr<Operator> MakeOperator(const ExpandSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
