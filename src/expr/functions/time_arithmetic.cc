#include "expr/functions/time_arithmetic.h"

#include "expr/functions/families.h"
#include "expr/functions/time_fields.h"
#include "expr/instant.h"
#include "expr/row_kernel.h"
#include "expr/type_rules.h"

namespace moulin {
namespace {

Type IntervalOf(const TimeUnit& unit) {
  return Type(unit.months > 0 ? TypeId::kIntervalMonths : TypeId::kIntervalMillis);
}

Kernel AddMillisKernel(const Type& type, int sign) {
  if (type.Is(TypeId::kDate)) {
    return RowKernel([sign](int32_t days, int64_t millis) {
      return static_cast<int32_t>(days + sign * (millis / kMillisPerDay));
    });
  }
  if (type.Is(TypeId::kTime)) {
    return RowKernel([sign](int32_t time, int64_t millis) {
      return static_cast<int32_t>(FloorMod(time + sign * (millis % kMillisPerDay), kMillisPerDay));
    });
  }
  const int64_t factor = sign * TicksPerMilli(type.precision());
  if (type.precision() > 3) {
    return RowKernel([=](int64_t ticks, int64_t millis) {
      const Int128 sum = ticks + Int128{millis} * factor;
      if (sum != static_cast<int64_t>(sum)) {
        throw DataError("Adding an interval leaves the range of {}.", type.Nullable());
      }
      return static_cast<int64_t>(sum);
    });
  }
  return [factor](Arguments& arguments) {
    const auto* ticks = arguments[0].values<int64_t>();
    const auto* millis = arguments[1].values<int64_t>();
    return Generate(arguments.rows(), arguments.Validity(),
                    [=](int row) { return ticks[row] + millis[row] * factor; });
  };
}

// Flink counts the months of a TIMESTAMP_LTZ on the calendar of UTC.
Kernel AddMonthsKernel(const Type& type, int sign) {
  return [sign, codec = LocalTimeCodec(type, "UTC")](Arguments& arguments) mutable {
    const Column& times = arguments[0];
    const auto* months = arguments[1].values<int32_t>();
    return codec.Generate(arguments.rows(), arguments.Validity(), [&](int row) {
      const Instant time = codec.Read(times, row);
      const int64_t days = AddMonths(time.days(), int64_t{sign} * months[row]);
      return Instant{days * kSecondsPerDay + time.second_of_day(), time.nanos};
    });
  };
}

ExprPtr ResolveTimestampAdd(PendingCall& call) {
  call.RequireCount(3, 3);
  const TimeUnit& unit = TimeUnitNamed(call.SymbolAt(0));
  const Type& type = call.type(2);
  call.Require(call.type(1).IsInteger() && IsPointInTime(type));
  ExprPtr time = call.args[2];
  if (type.Is(TypeId::kDate) && unit.millis % kMillisPerDay != 0) {
    time = Coerce(time, Type::Timestamp(6));
  } else if (type.IsTimestamp() && unit.millis == 1 && type.precision() < 3) {
    time = Coerce(time, Type(type.id(), 3));
  }
  const ExprPtr one = MakeLiteral(Value(unit.months + unit.millis), IntervalOf(unit));
  return MakeCall("+", {time, MakeCall("*", {one, call.args[1]})});
}

// A DATE may be taken from a TIMESTAMP, but a TIMESTAMP_LTZ only from its like.
void RequireSubtractable(const PendingCall& call, const Type& one, const Type& other) {
  call.Require(IsPointInTime(one) && IsPointInTime(other) &&
               one.Is(TypeId::kTime) == other.Is(TypeId::kTime) &&
               one.Is(TypeId::kTimestampLtz) == other.Is(TypeId::kTimestampLtz));
}

ExprPtr ResolveTimestampDiff(PendingCall& call) {
  call.RequireCount(3, 3);
  TimeUnitNamed(call.SymbolAt(0));
  RequireSubtractable(call, call.type(1), call.type(2));
  return call.Returning(Type::Int().NotNull());
}

ExprPtr ResolveTimeDifference(PendingCall& call) {
  call.RequireCount(3, 3);
  RequireSubtractable(call, call.type(0), call.type(1));
  return call.Returning(IntervalOf(TimeUnitNamed(call.SymbolAt(2))).NotNull());
}

// The most months that can be added to `from` without passing `to`.
int64_t WholeMonths(int64_t from_millis, int64_t to_millis) {
  if (to_millis < from_millis) return -WholeMonths(to_millis, from_millis);
  const int64_t from_days = FloorDiv(from_millis, kMillisPerDay);
  const CivilDate from = CivilFromDays(from_days);
  const CivilDate to = CivilFromDays(FloorDiv(to_millis, kMillisPerDay));
  const int64_t months = (to.year - int64_t{from.year}) * 12 + to.month - from.month;
  const int64_t reached = from_millis + (AddMonths(from_days, months) - from_days) * kMillisPerDay;
  return reached > to_millis ? months - 1 : months;
}

Kernel DifferenceKernel(const Expr& call, size_t from, size_t to, TimeUnit unit) {
  return [=, type = call.type, from_codec = LocalTimeCodec(call.args[from]->type, "UTC"),
          to_codec = LocalTimeCodec(call.args[to]->type, "UTC")](Arguments& arguments) mutable {
    const auto millis = [](Instant time) { return time.seconds * 1000 + time.nanos / 1'000'000; };
    const Column& starts = arguments[from];
    const Column& ends = arguments[to];
    const auto difference = [&](int row) {
      const int64_t start = millis(from_codec.Read(starts, row));
      const int64_t end = millis(to_codec.Read(ends, row));
      return unit.months > 0 ? WholeMonths(start, end) / unit.months : (end - start) / unit.millis;
    };
    if (type.layout() == Layout::kInt64) {
      return GenerateValid(arguments.rows(), arguments.Validity(), difference);
    }
    return GenerateValid(arguments.rows(), arguments.Validity(),
                         [&](int row) { return static_cast<int32_t>(difference(row)); });
  };
}

Kernel CompileTimestampDiff(const Expr& call, const EvalContext&) {
  return DifferenceKernel(call, 1, 2, TimeUnitNamed(call.args[0]->value.bytes()));
}

Kernel CompileTimeDifference(const Expr& call, const EvalContext&) {
  const bool in_months = call.type.Is(TypeId::kIntervalMonths);
  return DifferenceKernel(call, 1, 0, TimeUnitNamed(in_months ? "MONTH" : "MILLISECOND"));
}

ExprPtr ResolveOverlaps(PendingCall& call) {
  call.RequireCount(4, 4);
  ExprPtr starts[2];
  ExprPtr ends[2];
  for (size_t i = 0; i < 2; ++i) {
    const ExprPtr& first = Reused(call.args[2 * i]);
    ExprPtr second = Reused(call.args[2 * i + 1]);
    call.Require(IsPointInTime(first->type));
    if (second->type.IsInterval()) second = MakeCall("+", {first, second});
    const ExprPtr in_order = MakeCall("<=", {first, second});
    starts[i] = MakeCall("CASE", {in_order, first, second});
    ends[i] = MakeCall("CASE", {in_order, second, first});
  }
  return MakeCall("AND",
                  {MakeCall(">=", {ends[0], starts[1]}), MakeCall(">=", {ends[1], starts[0]})});
}

}  // namespace

ExprPtr ResolveTimeOperator(PendingCall& call) {
  if ((call.name == "+" && IsPointInTime(call.type(1)) && call.type(0).IsInterval()) ||
      (call.name == "*" && call.type(1).IsInterval())) {
    std::swap(call.args[0], call.args[1]);
  }
  const Type left = call.type(0);
  const Type right = call.type(1);
  if (call.name == "*" || call.name == "/") {
    call.Require(left.IsInterval() && right.IsNumeric());
    const Type whole = left.Is(TypeId::kIntervalMonths) ? Type::Int() : Type::BigInt();
    call.CoerceAt(1, right.IsInteger() ? whole : Type::Double());
  } else {
    call.Require(right.IsInterval() && (IsPointInTime(left) || left.id() == right.id()) &&
                 !(left.Is(TypeId::kTime) && right.Is(TypeId::kIntervalMonths)));
  }
  return call.Returning(left);
}

Kernel CompileTimeOperator(const Expr& call, const EvalContext&) {
  if (IsPointInTime(call.type)) {
    const int sign = call.IsCall("-") ? -1 : 1;
    const bool in_months = call.args[1]->type.Is(TypeId::kIntervalMonths);
    return in_months ? AddMonthsKernel(call.type, sign) : AddMillisKernel(call.type, sign);
  }
  return [divides = call.IsCall("/"), type = call.type](Arguments& arguments) {
    const Column& intervals = arguments[0];
    const auto* factors = arguments[1].values<double>();
    const Buffer validity = arguments.Validity();
    ColumnBuilder out(type);
    for (int row = 0; row < arguments.rows(); ++row) {
      const auto size = static_cast<double>(intervals.IntegerAt(row));
      const double scaled = divides ? size / factors[row] : size * factors[row];
      const bool in_range = std::abs(scaled) < (type.layout() == Layout::kInt32 ? 0x1p31 : 0x1p63);
      if (!in_range && (!validity || GetBit(validity.get(), row))) {
        throw DataError("Scaling an interval by {} leaves its range.", factors[row]);
      }
      out.AppendInteger(in_range ? static_cast<int64_t>(scaled) : 0);
    }
    return out.Finish().WithValidity(validity);
  };
}

Functions TimeArithmeticFunctions() {
  return {
      {"TIMESTAMPADD", "TIMESTAMPADD(unit, count, time)",
       "The time that many units later. Adding months keeps the day, or takes the month's last.",
       ResolveTimestampAdd},
      {"TIMESTAMPDIFF", "TIMESTAMPDIFF(unit, start, end)",
       "The whole units from `start` to `end`, as an INT.", ResolveTimestampDiff,
       CompileTimestampDiff},
      {"TIME DIFFERENCE", "(end - start) unit",
       "The interval between two times: in months for YEAR and MONTH, else in milliseconds.",
       ResolveTimeDifference, CompileTimeDifference},
      {"OVERLAPS", "(start, end) OVERLAPS (start, interval)",
       "Whether two periods share a moment, their ends included.", ResolveOverlaps},
  };
}

}  // namespace moulin
