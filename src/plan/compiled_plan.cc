#include "plan/compiled_plan.h"

#include <utility>

namespace moulin {

const TableUse* TableOf(const PlanNode& node) {
  if (const auto* scan = std::get_if<ScanSpec>(&node.spec)) return &scan->use;
  if (const auto* sink = std::get_if<SinkSpec>(&node.spec)) return &sink->use;
  const auto* look_up = std::get_if<LookUpJoinSpec>(&node.spec);
  return look_up != nullptr ? &look_up->table.use : nullptr;
}

TableUse* TableOf(PlanNode& node) { return const_cast<TableUse*>(TableOf(std::as_const(node))); }

}  // namespace moulin
