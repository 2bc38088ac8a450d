#pragma once

#include "plan/compiled_plan.h"
#include "runtime/job_graph.h"

namespace moulin {

// What a plan leaves open until it runs.
struct Translation {
  const ConnectorRegistry& connectors;
  const OptionMap& settings;
  int64_t start_millis;
  // Receives a query's rows.
  std::shared_ptr<const Sink> result_sink;
};

// Names the node's state in checkpoints.
std::string StateNameOf(const PlanNode& node);

JobGraph ToJobGraph(const CompiledPlan& plan, const Translation& translation);

}  // namespace moulin
