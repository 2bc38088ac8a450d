#pragma once

#include "planner/lowering/plan_builder.h"

namespace moulin {

// Turns logical trees into the nodes of a compiled plan: it chooses each operator's way of running,
// adds the exchanges, and leaves out the columns that nothing wants.
class Lowering {
 public:
  explicit Lowering(Planning& planning) : planning_(planning), builder_(planning) {}

  // The flow has at least the `wanted` columns. A sink's has none.
  Flow Lower(const Rel& rel, const ColumnSet& wanted);
  std::vector<std::string> ErrorTargets() const { return builder_.ErrorTargets(); }
  CompiledPlan Finish() { return builder_.Finish(); }

 private:
  // lower_rows.cc
  Flow LowerNode(const logical::Scan& scan, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::OneRow& node, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Filter& filter, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Extend& extend, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Expand& expand, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Union& node, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Unnest& unnest, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Normalize& normalize, const Rel& rel, const ColumnSet& wanted);

  // lower_sink.cc
  Flow LowerNode(const logical::Sink& sink, const Rel& rel, const ColumnSet& wanted);
  Flow EnforceConstraints(Flow flow, const logical::Sink& sink, const ExprList& columns,
                          bool retracts);
  Flow ToUpserts(const Flow& flow, const logical::Sink& sink, const Rel& input,
                 const ExprList& columns);

  // lower_window.cc
  Flow LowerNode(const logical::Window& window, const Rel& rel, const ColumnSet& wanted);
  Flow AssignWindows(const Flow& flow, const logical::Window& window, InputLayout layout,
                     bool retracts);
  Flow AssignSessions(const Flow& flow, const logical::Window& window, InputLayout layout,
                      bool retracts);
  Flow WithWindowTime(const Flow& flow, const logical::Window& window, bool of_instants);
  // Lowers `rel` so that `time`, if it is processing time, is stamped and drives the watermark.
  Flow LowerWithClock(const Rel& rel, const ColumnSet& wanted, const ExprPtr& time);
  // The watermark at which a window with this end closes.
  static ExprPtr ClosingTime(const ExprPtr& window_end, bool of_instants);

  // lower_aggregate.cc
  struct Grouped;
  Flow LowerNode(const logical::Aggregate& aggregate, const Rel& rel, const ColumnSet& wanted);
  Flow AggregatePartly(const Flow& flow, Grouped& grouped);
  Flow AggregateSlices(const Rel& windowed, Grouped& grouped);

  // lower_ordered.cc
  Flow LowerNode(const logical::Over& over, const Rel& rel, const ColumnSet& wanted);
  Flow LowerNode(const logical::Rank& rank, const Rel& rel, const ColumnSet& wanted);
  std::string DescribeOrder(const ExprList& partition, const std::vector<SortKey>& order) const;

  // lower_join.cc
  Flow LowerNode(const logical::Join& join, const Rel& rel, const ColumnSet& wanted);
  // Nothing unless the right side is a table that can keep itself up to date.
  std::optional<Flow> LowerLookUp(const logical::Join& join, const Rel& rel,
                                  const ColumnSet& wanted);
  Flow LowerTemporalJoin(const logical::Join& join, const Rel& rel, const ColumnSet& wanted);

  // Lowers the input for a layout, bringing its rows together by `keys`.
  PlanInput LowerInput(const Rel& input, InputLayout& layout, const ExprList& keys);
  int64_t TtlMillis(std::optional<int64_t> hinted = std::nullopt) const;

  Planning& planning_;
  PlanBuilder builder_;
};

AggregateCall BindCall(const KernelCall& call, InputLayout& layout);
std::vector<KernelCall> WantedCalls(const std::vector<KernelCall>& calls, const ColumnSet& wanted);

}  // namespace moulin
