#include "api/take_over.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "plan/settings.h"

namespace moulin {
namespace {

// Empty if no operator has state. The planner calls each of the others a step.
std::string DescribeEmptyState(const CompiledPlan& plan) {
  std::vector<std::string> operators;
  for (const PlanNode& node : plan.nodes) {
    const bool is_table =
        std::holds_alternative<ScanSpec>(node.spec) || std::holds_alternative<SinkSpec>(node.spec);
    if (!is_table && !node.uid.starts_with("step")) operators.push_back(node.description);
  }
  if (operators.empty()) return "";
  return fmt::format(" Flink's state can't be read, so these operators start empty: {}.",
                     fmt::join(operators, "; "));
}

void RefuseFlinkTables(const CompiledPlan& plan, const JobGraph& graph,
                       const Environment& environment) {
  for (size_t node = 0; node < graph.size(); ++node) {
    const auto* sink = std::get_if<SinkNode>(&graph[node].body);
    const std::optional<std::string> job =
        sink != nullptr ? sink->sink->FindFlinkWriter(environment) : std::nullopt;
    if (!job) continue;
    throw UserError(
        "The latest rows of {0} were written by Flink's job {1}, so reading Kafka from the wrong "
        "place would double rows or miss them. Stop that job with a savepoint, and add "
        "-D{2}=FOLDER to go on from the offsets in it. Or give 'group-offsets' in place of the "
        "folder, which can be a checkpoint behind, or 'replay' to start where 'scan.startup.mode' "
        "says.{3}",
        std::get<SinkSpec>(plan.nodes[node].spec).use.name.ToString(), *job,
        settings::kTakeOver.key, DescribeEmptyState(plan));
  }
}

}  // namespace

bool SettleTakeOver(CompiledPlan& plan, const JobGraph& graph, const PlannerContext& context) {
  std::vector<ScanSpec*> scans;
  for (PlanNode& node : plan.nodes) {
    auto* scan = std::get_if<ScanSpec>(&node.spec);
    if (scan != nullptr && context.connectors.ConnectorOf(scan->use).can_take_over)
      scans.push_back(scan);
  }
  if (scans.empty()) return false;
  const std::optional<std::string> choice = settings::kTakeOver.Find(context.settings);
  if (!choice) RefuseFlinkTables(plan, graph, context.environment);
  if (!choice || choice == "replay") return false;
  const bool is_by_group = choice == "group-offsets";
  for (ScanSpec* scan : scans) scan->request.takes_over = is_by_group ? "" : AbsolutePath(*choice);
  Notice(fmt::format("Going on from the offsets {}.{}",
                     is_by_group ? "of Kafka's groups" : "in Flink's savepoint",
                     DescribeEmptyState(plan)));
  return true;
}

}  // namespace moulin
