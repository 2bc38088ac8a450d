#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expr.h"

namespace moulin {

// One call of an aggregate function, as the planner hands it over to be resolved.
struct AggregateUse {
  ExprList args;
  bool ignore_nulls = false;
  // Whether a result can be asked for when no row has been added.
  bool may_be_empty = true;
  // Asks for one kernel's result over the call's rows, and gives the expression that stands for it.
  std::function<ExprPtr(std::string kernel, ExprList args, Type type)> kernel;
};

// An aggregate function of SQL. It is an expression over kernels: AVG is a SUM over a COUNT.
struct AggregateFunction {
  std::string name;
  std::string signature;
  std::string description;
  size_t least_args;
  size_t most_args;
  // Wrong arguments are the user's mistake.
  std::function<ExprPtr(const AggregateUse& use)> resolve;
};

const std::vector<AggregateFunction>& AggregateFunctions();
// Null if there is none. `name` is in upper case.
const AggregateFunction* FindAggregateFunction(std::string_view name);

}  // namespace moulin
