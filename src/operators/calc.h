#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// A filter, then a projection. With several inputs it is also their UNION ALL.
struct CalcSpec {
  ExprPtr condition;  // may be null
  ExprList projection;
};

std::unique_ptr<Operator> MakeOperator(const CalcSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
