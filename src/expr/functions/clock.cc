#include "expr/functions/families.h"
#include "expr/instant.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

// In batch mode, a function that is not `kPerRow` gives the start of the query.
template <bool kPerRow>
Kernel CompileNow(const Expr& call, const EvalContext& context) {
  const std::string zone = call.type.Is(TypeId::kTimestampLtz) ? "UTC" : context.time_zone;
  return
      [type = call.type, &clock = context.environment.clock, zone = TimeZone::Get(zone),
       start = kPerRow ? std::nullopt : context.query_start_millis](Arguments& arguments) mutable {
        const int64_t millis = start ? *start : clock.NowMillis();
        const int64_t value =
            type.IsInteger()
                ? FloorDiv(millis, 1000)
                : LocalTimeCodec(type, "UTC").Write(Instant::Of<1000>(zone.ToLocal(millis, 3)));
        return Repeat(type, Value(value), arguments.rows());
      };
}

template <bool kPerRow = false>
Function Now(std::string_view name, std::string_view syntax, std::string_view description,
             const Type& type) {
  return {name,   syntax, description, Signature({}, type.NotNull()), CompileNow<kPerRow>,
          Always, false};
}

ExprPtr ResolveWatermark(PendingCall& call) {
  call.RequireCount(1, 1);
  call.Require(call.type(0).IsTimestamp());
  return call.Returning(Type(call.type(0).id(), 3));
}

Kernel CompileWatermark(const Expr& call, const EvalContext& context) {
  return [type = call.type, watermark = context.watermark](Arguments& arguments) {
    const bool is_known = watermark != nullptr && *watermark != kMinTime;
    return Repeat(type, is_known ? Value(*watermark) : Value(), arguments.rows());
  };
}

}  // namespace

Functions ClockFunctions() {
  const Type instant = Type::TimestampLtz(3);
  return {
      Now("CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP",
          "The present instant. In batch mode this, and the five below, are read once for the "
          "query.",
          instant),
      {"NOW", "NOW()", "The same as CURRENT_TIMESTAMP.", SynonymOf("CURRENT_TIMESTAMP")},
      Now("LOCALTIMESTAMP", "LOCALTIMESTAMP", "The date and time in the session's zone.",
          Type::Timestamp(3)),
      Now("CURRENT_DATE", "CURRENT_DATE", "The date in the session's zone.", Type::Date()),
      Now("LOCALTIME", "LOCALTIME", "The time of day in the session's zone.", Type(TypeId::kTime)),
      {"CURRENT_TIME", "CURRENT_TIME", "The same as LOCALTIME.", SynonymOf("LOCALTIME")},
      Now<true>("CURRENT_ROW_TIMESTAMP", "CURRENT_ROW_TIMESTAMP()",
                "The instant at which the row is computed, in either mode.", instant),
      Now<true>("PROCTIME", "PROCTIME()", "The same, as a processing-time attribute.", instant),
      Now<true>("CURRENT EPOCH", "UNIX_TIMESTAMP()", "The seconds since 1970.", Type::BigInt()),
      {"CURRENT_WATERMARK", "CURRENT_WATERMARK(time_attribute)",
       "The latest watermark, or NULL before the first.", ResolveWatermark, CompileWatermark,
       Always, false},
  };
}

}  // namespace moulin
