#include "data/calendar.h"
#include "data/time_zone.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

ExprPtr ResolveLatestInstant(PendingCall& call) {
  call.RequireCount(1, 1);
  call.Require(call.type(0).Is(TypeId::kTimestamp));
  call.CoerceAt(0, Type::Timestamp(3));
  return call.Returning(Type::TimestampLtz(3).NotNull());
}

Kernel CompileLatestInstant(const Expr& /*call*/, const EvalContext& context) {
  return RowKernel([zone = TimeZone::Get(context.time_zone)](int64_t local) mutable {
    const int64_t first = zone.ToUtc(local, 3);
    const int64_t by_next_offset =
        local - int64_t{1000} * zone.OffsetAt(FloorDiv(first, 1000) + kSecondsPerDay);
    if (zone.ToLocal(by_next_offset, 3) == local) return std::max(first, by_next_offset);
    // The clocks skip it, so the window closes just before they jump.
    return zone.ToLocal(first, 3) == local ? first : by_next_offset;
  });
}

}  // namespace

Functions WindowTimeFunctions() {
  return {{"LATEST INSTANT", "window_time",
           "For a window over TIMESTAMP_LTZ values: the last instant whose local time is in the "
           "window, even where the clocks go back.",
           ResolveLatestInstant, CompileLatestInstant}};
}

}  // namespace moulin
