#pragma once

#include "plan/compiled_plan.h"
#include "planner/planning.h"

namespace moulin {

// For a job's first start. If it would read Kafka into a table that Flink has been writing, the
// user must have said where to begin. Returns whether that changed the plan's scans.
bool SettleTakeOver(CompiledPlan& plan, const JobGraph& graph, const PlannerContext& context);

}  // namespace moulin
