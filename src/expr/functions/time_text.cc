#include <cmath>

#include "expr/functions/families.h"
#include "expr/row_kernel.h"
#include "expr/time_pattern.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Dialect = TimePattern::Dialect;
using Text = std::string_view;

constexpr const char* kDefaultPattern = "yyyy-MM-dd HH:mm:ss";

// The pattern argument of a call. A literal is compiled once, and not even compared again.
class PatternArgument {
 public:
  PatternArgument(const Expr& argument, Dialect dialect, const EvalContext& context)
      : is_literal_(argument.IsLiteral()),
        dialect_(dialect),
        current_year_(CivilFromDays(context.environment.clock.NowMillis() / kMillisPerDay).year) {}

  TimePattern& Get(Text text) {
    if (is_literal_ && last_.made()) return *last_.made();
    return last_.For(text, [&](Text) { return TimePattern(text, dialect_); });
  }

  std::optional<TimePattern::Parsed> Parse(Text text, Text pattern) {
    return Get(pattern).Parse(text, current_year_);
  }

 private:
  bool is_literal_;
  Dialect dialect_;
  int current_year_;
  LastMade<TimePattern> last_;
};

// SimpleDateFormat reads a time that the clocks show twice as the later one.
int64_t LenientEpochSeconds(const TimePattern::Parsed& parsed, TimeZone& zone) {
  const int64_t local = parsed.local.seconds;
  if (parsed.offset) return local - *parsed.offset;
  const int later = zone.OffsetAt(local + kSecondsPerDay);
  return local - (zone.OffsetAt(local - later) == later ? later : zone.OffsetOfLocal(local));
}

const TimePattern& DefaultLenientPattern() {
  static const TimePattern kPattern(kDefaultPattern, Dialect::kLenient);
  return kPattern;
}

ExprPtr ResolveDateFormat(PendingCall& call) {
  Conform(call, {kAny, kText});
  call.Require(call.type(0).IsTimestamp() || call.type(0).IsString());
  return call.Returning(Type::String());
}

Kernel CompileDateFormat(const Expr& call, const EvalContext& context) {
  const Type& type = call.args[0]->type;
  const bool is_instant = type.Is(TypeId::kTimestampLtz);
  TimeZone zone = is_instant ? TimeZone::Get(context.time_zone) : TimeZone();
  if (type.IsString()) {
    return RowKernel([zone, patterns = PatternArgument(*call.args[1], Dialect::kLenient, context)](
                         Text text, Text pattern) mutable -> std::optional<Text> {
      const auto parsed = DefaultLenientPattern().Parse(text, 0);
      if (!parsed) return std::nullopt;
      return patterns.Get(pattern).Format(parsed->local, zone);
    });
  }
  return RowKernel([=, precision = type.precision(),
                    patterns = PatternArgument(*call.args[1], Dialect::kStrict, context)](
                       int64_t ticks, Text text) mutable {
    TimePattern& pattern = patterns.Get(text);
    if (pattern.shows_zone() && !is_instant) {
      throw DataError("The pattern '{}' shows a zone, which only a TIMESTAMP_LTZ has.", text);
    }
    return pattern.Format(Instant::OfTicks(ticks, precision), zone);
  });
}

Kernel CompileFromUnixTime(const Expr& call, const EvalContext& context) {
  return RowKernel([zone = TimeZone::Get(context.time_zone),
                    patterns = PatternArgument(*call.args[1], Dialect::kLenient, context)](
                       int64_t seconds, Text pattern) mutable {
    return patterns.Get(pattern).Format(Instant::Of<1000>(seconds * 1000), zone);
  });
}

ExprPtr ResolveUnixTimestamp(PendingCall& call) {
  if (call.args.empty()) return MakeCall("CURRENT EPOCH", {});
  Conform(call, {kText, {kText, Value(kDefaultPattern)}});
  return call.Returning(Type::BigInt().NotNull());
}

Kernel CompileUnixTimestamp(const Expr& call, const EvalContext& context) {
  return RowKernel([zone = TimeZone::Get(context.time_zone),
                    patterns = PatternArgument(*call.args[1], Dialect::kLenient, context)](
                       Text text, Text pattern) mutable {
    const auto parsed = patterns.Parse(text, pattern);
    return parsed ? LenientEpochSeconds(*parsed, zone) : std::numeric_limits<int64_t>::min();
  });
}

ExprPtr ResolveToDate(PendingCall& call) {
  if (call.size() != 1) return Signature({kText, kText}, Type::Date())(call);
  ConformAt(call, 0, kText);
  return MakeCast(call.args[0], Type::Date(), /*is_try=*/true);
}

Kernel CompileToDate(const Expr& call, const EvalContext& context) {
  return RowKernel([patterns = PatternArgument(*call.args[1], Dialect::kLenient, context)](
                       Text text, Text pattern) mutable -> std::optional<int32_t> {
    const auto parsed = patterns.Parse(text, pattern);
    if (!parsed) return std::nullopt;
    return FloorDiv(parsed->local.seconds - parsed->offset.value_or(0), kSecondsPerDay);
  });
}

// Text that does not fit the pattern gets a second chance, in the form that CAST reads.
std::optional<int64_t> ParseLocalMillis(PatternArgument& patterns, Text text, Text pattern) {
  const auto parsed = patterns.Parse(text, pattern);
  const std::optional<Instant> time = parsed ? parsed->local : ParseTimestamp(text);
  return time ? MakeTimestamp(time->seconds, time->nanos, 3) : std::nullopt;
}

ExprPtr ResolveToTimestamp(PendingCall& call) {
  if (call.size() != 1) return Signature({kText, kText}, Type::Timestamp(3))(call);
  ConformAt(call, 0, kText);
  return MakeCast(call.args[0], Type::Timestamp(3), /*is_try=*/true);
}

Kernel CompileToTimestamp(const Expr& call, const EvalContext& context) {
  return RowKernel(
      [patterns = PatternArgument(*call.args[1], Dialect::kStrict, context)](
          Text text, Text pattern) mutable { return ParseLocalMillis(patterns, text, pattern); });
}

ExprPtr ResolveToTimestampLtz(PendingCall& call) {
  call.RequireCount(1);
  const Type& type = call.type(0);
  if (type.IsString()) {
    Conform(call, {kText, {kText, Value(kDefaultPattern)}, {kText, Value("UTC")}});
  } else {
    // Flink drops a DECIMAL's fraction, and keeps a DOUBLE's.
    if (type.Is(TypeId::kDecimal)) call.CoerceAt(0, Type::BigInt());
    Conform(call, {call.type(0).IsFloating() ? kDouble : kBigInt, {kInt, Value(3)}});
  }
  return call.Returning(Type::TimestampLtz(3));
}

// NULL outside the years 0 to 9999.
template <typename Number>
std::optional<int64_t> EpochToMillis(Number epoch, int32_t precision) {
  if (precision != 0 && precision != 3) {
    throw DataError("TO_TIMESTAMP_LTZ takes a precision of 0 or 3, not {}.", precision);
  }
  const int factor = precision == 0 ? 1000 : 1;
  const double millis = static_cast<double>(epoch) * factor;
  if (!(millis >= -62'167'219'200'000.0 && millis <= 253'402'300'799'999.0)) return std::nullopt;
  return static_cast<int64_t>(millis);
}

Kernel CompileToTimestampLtz(const Expr& call, const EvalContext& context) {
  const Type& type = call.args[0]->type;
  if (type.IsFloating()) return EachRow<EpochToMillis<double>>(call, context);
  if (type.IsInteger()) return EachRow<EpochToMillis<int64_t>>(call, context);
  return RowKernel([patterns = PatternArgument(*call.args[1], Dialect::kStrict, context),
                    zones = LastMade<std::optional<TimeZone>>()](
                       Text text, Text pattern, Text zone_name) mutable -> std::optional<int64_t> {
    const std::optional<int64_t> local = ParseLocalMillis(patterns, text, pattern);
    if (!local) throw DataError("'{:.100}' does not fit the time pattern '{}'.", text, pattern);
    std::optional<TimeZone>& zone = zones.For(zone_name, TimeZone::Find);
    return zone ? std::optional(zone->ToUtc(*local, 3)) : std::nullopt;
  });
}

Kernel CompileConvertZone(const Expr&, const EvalContext&) {
  return RowKernel([sources = LastMade<TimeZone>(), targets = LastMade<TimeZone>()](
                       std::string& out, Text text, Text from, Text to) mutable {
    const auto find = [](Text name) { return TimeZone::Find(name).value_or(TimeZone()); };
    const auto parsed = DefaultLenientPattern().Parse(text, 0);
    if (!parsed) return false;
    const int64_t seconds = LenientEpochSeconds(*parsed, sources.For(from, find));
    AppendTimestamp(out, targets.For(to, find).ToLocal(seconds * 1000, 0), 0);
    return true;
  });
}

}  // namespace

Functions TimeTextFunctions() {
  return {
      {"DATE_FORMAT", "DATE_FORMAT(timestamp, pattern)",
       "The timestamp, or text that holds one, in a Java pattern such as `'yyyy-MM-dd HH:mm'`.",
       ResolveDateFormat, CompileDateFormat},
      {"FROM_UNIXTIME", "FROM_UNIXTIME(seconds [, pattern])",
       "Seconds since 1970 as text, in the session's zone.",
       Signature({kBigInt, {kText, Value(kDefaultPattern)}}, Type::String().NotNull()),
       CompileFromUnixTime},
      {"UNIX_TIMESTAMP", "UNIX_TIMESTAMP(text [, pattern])",
       "Seconds since 1970, reading the text in the session's zone unless it names one. Text that "
       "does not fit gives the smallest BIGINT.",
       ResolveUnixTimestamp, CompileUnixTimestamp},
      {"TO_DATE", "TO_DATE(text [, pattern])", "The date in the text, or NULL if it has none.",
       ResolveToDate, CompileToDate},
      {"TO_TIMESTAMP", "TO_TIMESTAMP(text [, pattern])",
       "The TIMESTAMP(3) in the text, or NULL if it has none.", ResolveToTimestamp,
       CompileToTimestamp},
      {"TO_TIMESTAMP_LTZ",
       "TO_TIMESTAMP_LTZ(epoch [, 0 | 3]), TO_TIMESTAMP_LTZ(text [, pattern [, zone]])",
       "The instant that many seconds (0) or milliseconds (3) after 1970; or the one in the text, "
       "read in `zone` or else in UTC.",
       ResolveToTimestampLtz, CompileToTimestampLtz},
      {"CONVERT_TZ", "CONVERT_TZ(text, from_zone, to_zone)",
       "A time written as `yyyy-MM-dd HH:mm:ss`, on another zone's clock. An unknown zone is UTC.",
       Signature({kText, kText, kText}, Type::String()), CompileConvertZone},
  };
}

}  // namespace moulin
