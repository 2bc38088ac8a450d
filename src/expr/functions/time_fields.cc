#include "expr/functions/time_fields.h"

#include <algorithm>

#include "expr/functions/families.h"
#include "expr/instant.h"
#include "expr/row_kernel.h"
#include "expr/type_rules.h"

namespace moulin {
namespace {

int64_t Year(Instant time) { return CivilFromDays(time.days()).year; }
int64_t Month(Instant time) { return CivilFromDays(time.days()).month; }
// An ISO week belongs to the year of its Thursday.
int64_t Thursday(Instant time) { return time.days() + 4 - IsoDayOfWeek(time.days()); }

template <auto kField>
Column ExtractEach(const Column& times, LocalTimeCodec& codec) {
  if (codec.HoldsLocalMillis()) {
    const auto* millis = times.values<int64_t>();
    return Generate(times.size(), times.validity(),
                    [=](int row) -> int64_t { return kField(Instant::Of<1000>(millis[row])); });
  }
  return Generate(times.size(), times.validity(),
                  [&](int row) -> int64_t { return kField(codec.Read(times, row)); });
}

struct TimeField {
  std::string_view name;
  bool needs_date;
  Column (*extract)(const Column& times, LocalTimeCodec& codec);
};

constexpr TimeField kTimeFields[] = {
    {"MILLENNIUM", true, ExtractEach<[](Instant t) { return (Year(t) + 999) / 1000; }>},
    {"CENTURY", true, ExtractEach<[](Instant t) { return (Year(t) + 99) / 100; }>},
    {"DECADE", true, ExtractEach<[](Instant t) { return Year(t) / 10; }>},
    {"YEAR", true, ExtractEach<Year>},
    {"ISOYEAR", true, ExtractEach<[](Instant t) { return CivilFromDays(Thursday(t)).year; }>},
    {"QUARTER", true, ExtractEach<[](Instant t) { return (Month(t) + 2) / 3; }>},
    {"MONTH", true, ExtractEach<Month>},
    {"WEEK", true, ExtractEach<[](Instant t) { return (DayOfYear(Thursday(t)) + 6) / 7; }>},
    {"DAY", true, ExtractEach<[](Instant t) { return CivilFromDays(t.days()).day; }>},
    {"DOY", true, ExtractEach<[](Instant t) { return DayOfYear(t.days()); }>},
    {"DOW", true, ExtractEach<[](Instant t) { return DayOfWeek(t.days()); }>},
    {"ISODOW", true, ExtractEach<[](Instant t) { return IsoDayOfWeek(t.days()); }>},
    {"EPOCH", false, ExtractEach<[](Instant t) { return t.seconds; }>},
    {"HOUR", false, ExtractEach<[](Instant t) { return t.second_of_day() / 3600; }>},
    {"MINUTE", false, ExtractEach<[](Instant t) { return t.second_of_day() / 60 % 60; }>},
    {"SECOND", false, ExtractEach<[](Instant t) { return t.second_of_day() % 60; }>},
    {"MILLISECOND", false, ExtractEach<[](Instant t) { return t.nanos / 1'000'000; }>},
    {"MICROSECOND", false, ExtractEach<[](Instant t) { return t.nanos / 1000; }>},
    {"NANOSECOND", false, ExtractEach<[](Instant t) { return t.nanos; }>},
};

constexpr TimeUnit kTimeUnits[] = {
    {"MILLENNIUM", 12'000},
    {"CENTURY", 1200},
    {"DECADE", 120},
    {"YEAR", 12},
    {"QUARTER", 3},
    {"MONTH", 1},
    {"WEEK", 0, 7 * kMillisPerDay},
    {"DAY", 0, kMillisPerDay},
    {"HOUR", 0, 3'600'000},
    {"MINUTE", 0, 60'000},
    {"SECOND", 0, 1000},
    {"MILLISECOND", 0, 1},
};

const TimeField& FieldNamed(std::string_view name) {
  const auto* field = std::ranges::find(kTimeFields, name, &TimeField::name);
  if (field == std::end(kTimeFields)) throw UserError("A time has no field {}.", name);
  return *field;
}

ExprPtr ResolveExtract(PendingCall& call) {
  call.RequireCount(2, 2);
  const std::string& name = call.SymbolAt(0);
  const Type& type = call.type(1);
  if (type.IsInterval()) {
    call.Require((TimeUnitNamed(name).months > 0) == type.Is(TypeId::kIntervalMonths));
  } else {
    call.Require(!(FieldNamed(name).needs_date && type.Is(TypeId::kTime)) && IsPointInTime(type));
  }
  return call.Returning(Type::BigInt().NotNull());
}

// What is left of the interval after whole larger units, in this unit.
Kernel IntervalFieldKernel(const TimeUnit& unit) {
  const int64_t size = unit.months + unit.millis;
  const bool is_leading = unit.months >= 12 || unit.millis >= kMillisPerDay;
  const int64_t larger = unit.months > 0 ? 12 : (&unit - 1)->millis;
  const bool is_quarter = unit.name == "QUARTER";
  return [=](Arguments& arguments) {
    const Column& intervals = arguments[1];
    return Generate(intervals.size(), intervals.validity(), [&](int row) {
      const int64_t rest =
          is_leading ? intervals.IntegerAt(row) : intervals.IntegerAt(row) % larger;
      return is_quarter ? (rest - 1) / size + 1 : rest / size;
    });
  };
}

Kernel CompileExtract(const Expr& call, const EvalContext& context) {
  const std::string& name = call.args[0]->value.bytes();
  const Type& type = call.args[1]->type;
  if (type.IsInterval()) return IntervalFieldKernel(TimeUnitNamed(name));
  return [extract = FieldNamed(name).extract, codec = LocalTimeCodec(type, context.time_zone)](
             Arguments& arguments) mutable { return extract(arguments[1], codec); };
}

Resolver FieldOf(const char* field) {
  return [field](PendingCall& call) {
    call.RequireCount(1, 1);
    return MakeCall("EXTRACT", {MakeLiteral(Value(field), Type(TypeId::kSymbol)), call.args[0]});
  };
}

Instant Round(Instant time, const TimeUnit& unit, bool up) {
  if (unit.months > 0) {
    // Centuries and millennia start in a year that ends in 1.
    const int64_t origin = unit.months >= 1200 ? 12 : 0;
    const int64_t month = Year(time) * 12 + Month(time) - 1;
    const int64_t first_month = month - FloorMod(month - origin, unit.months);
    const int64_t days = AddMonths(DaysFromCivil({0, 1, 1}), first_month);
    const bool moves_on = up && (time.seconds > days * kSecondsPerDay || time.nanos > 0);
    return {(moves_on ? AddMonths(days, unit.months) : days) * kSecondsPerDay};
  }
  // Weeks start on Sunday, and the fourth day of 1970 was one.
  const int64_t millis = time.seconds * 1000 + time.nanos / 1'000'000;
  const int64_t excess = FloorMod(millis - 3 * kMillisPerDay, unit.millis);
  const bool moves_on = up && (excess > 0 || time.nanos % 1'000'000 > 0);
  return Instant::Of<1000>(millis - excess + (moves_on ? unit.millis : 0));
}

}  // namespace

const TimeUnit& TimeUnitNamed(std::string_view name) {
  const auto* unit = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
  if (unit == std::end(kTimeUnits)) {
    throw UserError("{} is not a unit here. Use one from MILLENNIUM down to MILLISECOND.", name);
  }
  return *unit;
}

ExprPtr ResolveTimeRounding(PendingCall& call) {
  call.RequireCount(2, 2);
  const TimeUnit& unit = TimeUnitNamed(call.SymbolAt(1));
  call.Require(IsPointInTime(call.type(0)) && !(call.type(0).Is(TypeId::kTime) && unit.months > 0));
  return call.Returning(call.type(0));
}

Kernel CompileTimeRounding(const Expr& call, const EvalContext& context) {
  return [up = call.IsCall("CEIL"), unit = TimeUnitNamed(call.args[1]->value.bytes()),
          codec = LocalTimeCodec(call.type, context.time_zone)](Arguments& arguments) mutable {
    const Column& times = arguments[0];
    return codec.Generate(times.size(), times.validity(),
                          [&](int row) { return Round(codec.Read(times, row), unit, up); });
  };
}

Functions TimeFieldFunctions() {
  return {
      {"EXTRACT", "EXTRACT(field FROM time)",
       "A field of a time or interval: MILLENNIUM, CENTURY, DECADE, YEAR, ISOYEAR, QUARTER, MONTH, "
       "WEEK, DAY, DOY, DOW, ISODOW, EPOCH, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND or "
       "NANOSECOND. A TIMESTAMP_LTZ is read on the session's clock.",
       ResolveExtract, CompileExtract, Always},
      {"YEAR", "YEAR(time)", "The year.", FieldOf("YEAR")},
      {"QUARTER", "QUARTER(time)", "The quarter, from 1 to 4.", FieldOf("QUARTER")},
      {"MONTH", "MONTH(time)", "The month, from 1 to 12.", FieldOf("MONTH")},
      {"WEEK", "WEEK(time)", "The ISO week, from 1 to 53.", FieldOf("WEEK")},
      {"DAYOFYEAR", "DAYOFYEAR(time)", "From 1 to 366.", FieldOf("DOY")},
      {"DAYOFMONTH", "DAYOFMONTH(time)", "From 1 to 31.", FieldOf("DAY")},
      {"DAYOFWEEK", "DAYOFWEEK(time)", "From 1 for Sunday to 7 for Saturday.", FieldOf("DOW")},
      {"HOUR", "HOUR(time)", "From 0 to 23.", FieldOf("HOUR")},
      {"MINUTE", "MINUTE(time)", "From 0 to 59.", FieldOf("MINUTE")},
      {"SECOND", "SECOND(time)", "From 0 to 59.", FieldOf("SECOND")},
  };
}

}  // namespace moulin
