#pragma once

#include <array>

#include "operators/join.h"

namespace moulin {

// Joins each left row to the version of its key's right row that held at the left row's time. A
// right row starts a version at its own time, and a deletion ends one.
struct TemporalJoinSpec {
  std::array<JoinInput, 2> inputs;
  ExprPtr residual;  // over left, then right; may be null
  bool outer = false;
};

std::unique_ptr<Operator> MakeOperator(const TemporalJoinSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
