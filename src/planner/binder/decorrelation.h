#pragma once

#include "planner/planning.h"

namespace moulin {

// Joins `outer` to `inner`, which may use outer's columns, as an ordinary join of two relations
// that don't depend on each other.
RelPtr JoinCorrelated(JoinKind kind, const RelPtr& outer, const RelPtr& inner, ExprList terms,
                      Planning& planning);

}  // namespace moulin
