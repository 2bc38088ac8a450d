#pragma once

#include "plan/compiled_plan.h"
#include "runtime/checkpoint.h"

namespace moulin {

// Renames the state in a checkpoint of the plan `before`, so that each node of `after` finds that
// of the node which it was, and no other. Equal uids say only that state would fit: two aggregates
// of differently filtered rows have the same one.
void MatchState(const CompiledPlan& before, const CompiledPlan& after, Checkpoint& checkpoint);

}  // namespace moulin
