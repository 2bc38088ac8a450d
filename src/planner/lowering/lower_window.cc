#include "planner/lowering/lowering.h"

namespace moulin {
namespace {

const Type kLocalTime = Type::Timestamp(3).NotNull();

}  // namespace

ExprPtr Lowering::ClosingTime(const ExprPtr& window_end, bool of_instants) {
  const ExprPtr last =
      MakeCall("-", {window_end, MakeLiteral(Value(1), Type(TypeId::kIntervalMillis))});
  return of_instants ? MakeCall("LATEST INSTANT", {last}) : last;
}

Flow Lowering::LowerWithClock(const Rel& rel, const ColumnSet& wanted, const ExprPtr& time) {
  const TimeAttribute attribute = rel.TimeOf(time);
  if (planning_.streaming() && (attribute == TimeAttribute::kNone || !time->IsColumn())) {
    throw UserError(
        "In streaming mode, '{}' must be a time attribute: a column with a WATERMARK, or one "
        "computed "
        "as PROCTIME(). It stops being one after a cast, a regular join or a plain GROUP BY.",
        planning_.Text(time));
  }
  if (!planning_.streaming() || attribute == TimeAttribute::kEventTime) return Lower(rel, wanted);
  InputLayout layout(rel, wanted);
  const ProcessingTimeSpec spec{layout.Add(time)};
  const PlanInput input = builder_.Forward(Lower(rel, layout.ids()), layout);
  return builder_.Add({spec,
                       {input},
                       fmt::format("ProcessingTime({})", planning_.Text(time)),
                       layout.values(),
                       rel.retracts});
}

Flow Lowering::WithWindowTime(const Flow& flow, const logical::Window& window, bool of_instants) {
  ColumnSet all;
  for (const auto& [id, value] : flow.columns) all.insert(id);
  return builder_.Extend(
      flow, {{window.time_id, ClosingTime(MakeColumn(window.end_id, kLocalTime), of_instants)}},
      all);
}

// Windows follow the local clock, so that a day's window starts at midnight.
Flow Lowering::AssignWindows(const Flow& flow, const logical::Window& window, InputLayout layout,
                             bool retracts) {
  const bool cumulate = window.kind == logical::Window::Kind::kCumulate;
  const WindowSpec spec{layout.Bind(Coerce(window.time, kLocalTime)), window.size_millis,
                        window.step_millis, window.offset_millis, cumulate};
  ExprList columns = layout.values();
  columns.insert(columns.end(),
                 {MakeColumn(window.start_id, kLocalTime), MakeColumn(window.end_id, kLocalTime)});
  std::string text = fmt::format("{}({}; size: {} ms",
                                 cumulate                               ? "Cumulate"
                                 : spec.step_millis == spec.size_millis ? "Tumble"
                                                                        : "Hop",
                                 planning_.Text(window.time), spec.size_millis);
  if (spec.step_millis != spec.size_millis) text += fmt::format("; step: {} ms", spec.step_millis);
  if (spec.offset_millis != 0) text += fmt::format("; offset: {} ms", spec.offset_millis);
  return builder_.Add({spec, {builder_.Forward(flow, layout)}, text + ")", columns, retracts});
}

// Gaps are measured in the time's own terms, and only the bounds are made local.
Flow Lowering::AssignSessions(const Flow& flow, const logical::Window& window, InputLayout layout,
                              bool retracts) {
  const Type own_time = Type(window.time->type.id(), 3).NotNull();
  const SessionSpec spec{layout.Add(window.partition), layout.Bind(Coerce(window.time, own_time)),
                         window.size_millis};
  const Flow timed =
      planning_.streaming()
          ? flow
          : builder_.Filter(flow, MakeCall("IS NOT NULL", {window.time}), layout.ids());
  const PlanInput input = builder_.Distribute(timed, layout, window.partition);
  const ExprPtr start = planning_.NewColumn("session_start", own_time).Ref();
  const ExprPtr end = planning_.NewColumn("session_end", own_time).Ref();
  ExprList columns = layout.values();
  columns.insert(columns.end(), {start, end});
  const std::string text =
      fmt::format("Session({}; gap: {} ms; by: {})", planning_.Text(window.time), spec.gap_millis,
                  planning_.Text(window.partition));
  const Flow sessions = builder_.Add({spec, {input}, text, columns, retracts, StateOf({input})});
  return builder_.Extend(
      sessions,
      {{window.start_id, Coerce(start, kLocalTime)}, {window.end_id, Coerce(end, kLocalTime)}},
      layout.ids());
}

Flow Lowering::LowerNode(const logical::Window& window, const Rel& rel, const ColumnSet& wanted) {
  const Rel& input = rel.input();
  const bool is_session = window.kind == logical::Window::Kind::kSession;
  InputLayout layout(input, wanted);
  layout.Bind(window.time);
  layout.Add(window.partition);
  const Flow flow = LowerWithClock(input, layout.ids(), window.time);
  return WithWindowTime(is_session ? AssignSessions(flow, window, layout, input.retracts)
                                   : AssignWindows(flow, window, layout, input.retracts),
                        window, window.time->type.Is(TypeId::kTimestampLtz));
}

}  // namespace moulin
