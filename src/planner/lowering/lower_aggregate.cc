#include <algorithm>
#include <numeric>

#include "plan/settings.h"
#include "planner/inference.h"
#include "planner/lowering/lowering.h"

namespace moulin {

// What an aggregate still has to compute. A first phase rewrites it into its second.
struct Lowering::Grouped {
  Assignments keys;
  std::vector<KernelCall> calls;
  ExprPtr row_count;  // after a first phase

  ExprList Inputs() const {
    ExprList inputs = ValuesOf(keys);
    for (const KernelCall& call : calls) {
      inputs.insert(inputs.end(), call.args.begin(), call.args.end());
      inputs.push_back(call.filter);
    }
    return inputs;
  }

  ExprList Outputs() const {
    ExprList outputs;
    for (const Assignment& key : keys) outputs.push_back(RefTo(key));
    for (const KernelCall& call : calls) outputs.push_back(call.result.Ref());
    return outputs;
  }

  std::string Describe(const Planning& planning) const {
    const ExprList outputs = Outputs();
    const auto first_call = outputs.begin() + std::ssize(keys);
    return fmt::format("by: {}; select: {}", planning.Text({outputs.begin(), first_call}),
                       planning.Text({first_call, outputs.end()}));
  }
};

namespace {

// The sizes of the windows that `rel` gives, so that state is not taken for that of others.
std::string WindowsBelow(const Rel& rel) {
  if (const auto* window = rel.As<logical::Window>()) {
    return fmt::format("{} {} {} {}", static_cast<int>(window->kind), window->size_millis,
                       window->step_millis, window->offset_millis);
  }
  return rel.inputs.empty() ? "" : WindowsBelow(rel.input());
}

// Whether `input` gives overlapping windows, which the aggregate uses only as keys.
bool CanSlice(const Rel& input, const Assignments& keys, const std::vector<KernelCall>& calls) {
  const auto* window = input.As<logical::Window>();
  if (window == nullptr || window->step_millis >= window->size_millis) return false;
  const ColumnSet& rows = input.input().output_ids;
  const auto is_plain = [&](const ExprPtr& value) { return !value || ReadsOnly(value, rows); };
  return std::ranges::all_of(
             keys,
             [&](const Assignment& key) { return key.value->IsColumn() || is_plain(key.value); }) &&
         std::ranges::all_of(calls, [&](const KernelCall& call) {
           return is_plain(call.filter) && std::ranges::all_of(call.args, is_plain);
         });
}

}  // namespace

AggregateCall BindCall(const KernelCall& call, InputLayout& layout) {
  return {call.kernel, layout.Add(call.args),
          call.filter ? std::optional(layout.Add(call.filter)) : std::nullopt, call.distinct,
          call.result.type};
}

std::vector<KernelCall> WantedCalls(const std::vector<KernelCall>& calls, const ColumnSet& wanted) {
  std::vector<KernelCall> kept = calls;
  std::erase_if(kept, [&](const KernelCall& call) { return !wanted.contains(call.result.id); });
  return kept;
}

Flow Lowering::AggregatePartly(const Flow& flow, Grouped& grouped) {
  Grouped partial = grouped;
  const auto counts_rows = [](const KernelCall& call) {
    return call.kernel == "COUNT" && call.args.empty() && !call.filter;
  };
  if (std::ranges::none_of(partial.calls, counts_rows)) {
    partial.calls.push_back({planning_.NewColumn("COUNT(*)", Type::BigInt().NotNull()), "COUNT"});
  }
  InputLayout layout;
  PartialAggregateSpec spec{layout.Add(ValuesOf(partial.keys))};
  for (const KernelCall& call : partial.calls) spec.calls.push_back(BindCall(call, layout));
  const Flow result =
      builder_.Add({spec,
                    {builder_.Forward(flow, layout)},
                    fmt::format("PartialAggregate({})", partial.Describe(planning_)),
                    partial.Outputs()});

  for (Assignment& key : grouped.keys) key.value = RefTo(key);
  for (KernelCall& call : grouped.calls)
    call = {call.result, *MergingKernel(call.kernel, call.distinct), {call.result.Ref()}};
  grouped.row_count = std::ranges::find_if(partial.calls, counts_rows)->result.Ref();
  return result;
}

// Overlapping windows share slices of time. Each slice is added up once, and only its results go
// to each of its windows.
Flow Lowering::AggregateSlices(const Rel& windowed, Grouped& grouped) {
  logical::Window window = *windowed.As<logical::Window>();
  const Rel& input = windowed.input();
  const int64_t slice_millis = std::gcd(window.size_millis, window.step_millis);
  const logical::Window slices{logical::Window::Kind::kHop,
                               window.time,
                               slice_millis,
                               slice_millis,
                               window.offset_millis,
                               {},
                               planning_.NewId("slice_start"),
                               planning_.NewId("slice_end")};
  const ExprPtr slice_start = MakeColumn(slices.start_id, Type::Timestamp(3).NotNull());

  Grouped by_slice{{{slices.start_id, slice_start}}, grouped.calls};
  for (Assignment& key : grouped.keys) {
    if (!ReadsOnly(key.value, input.output_ids)) continue;
    by_slice.keys.push_back(key);
    key.value = RefTo(key);
  }
  InputLayout rows(input, ColumnsOf(by_slice.Inputs()));
  rows.Bind(window.time);
  const Flow timed =
      AtSpan(windowed.span, [&] { return LowerWithClock(input, rows.ids(), window.time); });
  const Flow partial = AggregatePartly(AssignWindows(timed, slices, rows, false), by_slice);
  grouped.calls = by_slice.calls;
  grouped.row_count = by_slice.row_count;

  InputLayout results;
  results.Add(by_slice.Outputs());
  results.Add(by_slice.row_count);
  const bool of_instants = std::exchange(window.time, slice_start)->type.Is(TypeId::kTimestampLtz);
  return WithWindowTime(AssignWindows(partial, window, results, false), window, of_instants);
}

Flow Lowering::LowerNode(const logical::Aggregate& aggregate, const Rel& rel,
                         const ColumnSet& wanted) {
  const Rel& input = rel.input();
  Grouped grouped{aggregate.keys, WantedCalls(aggregate.calls, wanted)};
  const Attribute* window_end = WindowEndAmong(ValuesOf(grouped.keys), input);
  const bool windowed = planning_.streaming() && window_end != nullptr;
  const std::string description =
      fmt::format("{}Aggregate({})", windowed ? "Window" : "", grouped.Describe(planning_));
  std::string state = fmt::format("{} {}", input.retracts, windowed ? WindowsBelow(input) : "");
  for (const ExprPtr& output : grouped.Outputs()) state += output->type.Nullable().ToString();

  // A first phase holds rows back, which costs nothing where results wait for a window or the end.
  const std::string phases = settings::kAggregatePhases.Get(planning_.settings);
  const bool can_split = (windowed || !planning_.streaming()) && !input.retracts &&
                         phases != "one_phase" &&
                         std::ranges::all_of(grouped.calls, [](const KernelCall& call) {
                           return MergingKernel(call.kernel, call.distinct).has_value();
                         });
  const size_t end_key = std::ranges::find_if(grouped.keys,
                                              [&](const Assignment& key) {
                                                return input.Find(key.value) == window_end;
                                              }) -
                         grouped.keys.begin();
  Flow flow;
  if (can_split && window_end != nullptr && CanSlice(input, grouped.keys, grouped.calls)) {
    flow = AggregateSlices(input, grouped);
  } else {
    flow = Lower(input, ColumnsOf(grouped.Inputs()));
    // Not by the default parallelism, or the plan would depend on the machine.
    const bool is_spread = !flow.single && settings::kParallelism.Find(planning_.settings) != 1;
    if (can_split && (is_spread || phases == "two_phase")) flow = AggregatePartly(flow, grouped);
  }

  InputLayout layout;
  const ExprList keys = ValuesOf(grouped.keys);
  AggregateSpec spec{.keys = layout.Add(keys),
                     .retracts = input.retracts,
                     .emission = {.at_end = !planning_.streaming()}};
  for (const KernelCall& call : grouped.calls) spec.calls.push_back(BindCall(call, layout));
  if (windowed) {
    spec.emission.at_time = layout.Bind(ClosingTime(keys[end_key], window_end->bound->of_instants));
    if (grouped.row_count) spec.row_count_column = layout.Add(grouped.row_count);
  } else {
    spec.emission.ttl_millis = TtlMillis(aggregate.ttl_millis);
  }
  PlanInput by_key = builder_.Distribute(flow, layout, keys);
  const ExprList outputs = grouped.Outputs();
  by_key.hashed_by = {outputs.begin(), outputs.begin() + std::ssize(keys)};
  return builder_.Add({spec, {by_key}, description, outputs, rel.retracts, state});
}

}  // namespace moulin
