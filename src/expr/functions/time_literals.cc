#include <algorithm>

#include "base/text.h"
#include "data/decimal.h"
#include "expr/functions/families.h"
#include "expr/instant.h"

namespace moulin {
namespace {

const std::string& LiteralText(PendingCall& call) {
  Conform(call, {Parameter::kText});
  return call.LiteralAt(0).bytes();
}

ExprPtr ResolveDate(PendingCall& call) {
  const std::string& text = LiteralText(call);
  const std::optional<int64_t> days = ParseDate(text);
  if (!days || std::ranges::count(text, '-') != 2 || text.find(' ') != text.npos) {
    throw UserError("'{}' is not a date. Write one as DATE '2024-01-31'.", text);
  }
  return MakeLiteral(Value(*days), Type::Date());
}

ExprPtr ResolveTime(PendingCall& call) {
  const std::string& text = LiteralText(call);
  const std::optional<Instant> time = ParseTime(text);
  if (!time || std::ranges::count(text, ':') != 2) {
    throw UserError("'{}' is not a time. Write one as TIME '23:59:00'.", text);
  }
  return MakeLiteral(Value(*MakeTimestamp(time->seconds, time->nanos, 3)), Type(TypeId::kTime));
}

template <TypeId kId>
ExprPtr ResolveTimestamp(PendingCall& call) {
  const std::string& text = LiteralText(call);
  const std::optional<Instant> time = ParseTimestamp(text);
  if (!time || ParseDate(text) != time->days()) {
    throw UserError("'{}' is not a timestamp. Write one as TIMESTAMP '2024-01-31 23:59:00.5'.",
                    text);
  }
  const size_t point = text.find('.');
  const Type type(kId, static_cast<int>(point == text.npos ? 0 : text.size() - point - 1));
  return MakeLiteral(Value(LocalTimeCodec(type, "UTC").Write(*time)), type);
}

struct IntervalField {
  std::string_view name;
  int64_t size;  // in months or milliseconds
  char separator;
  bool in_months;
};

// A field that can follow another in a literal comes right after it here.
constexpr IntervalField kIntervalFields[] = {
    {"QUARTER", 3, 0, true},          {"YEAR", 12, 0, true},
    {"MONTH", 1, '-', true},          {"WEEK", 7 * kMillisPerDay, 0, false},
    {"DAY", kMillisPerDay, 0, false}, {"HOUR", 3'600'000, ' ', false},
    {"MINUTE", 60'000, ':', false},   {"SECOND", 1000, ':', false},
};

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// The months or milliseconds that unsigned text holds, in the fields from `first` to `last`.
std::optional<int64_t> ParseInterval(std::string_view text, const IntervalField* first,
                                     const IntervalField* last, int64_t precision) {
  int64_t total = 0;
  for (const IntervalField* field = first; field <= last; ++field) {
    if (field != first && !text.starts_with(field->separator)) return std::nullopt;
    text.remove_prefix(field != first ? 1 : 0);
    const std::optional<int64_t> count = ParseInt64(TakeDigits(text));
    if (!count || (field != first && *count >= field[-1].size / field->size)) return std::nullopt;
    if (field == first && !FitsPrecision(*count, static_cast<int>(precision))) {
      throw UserError("{} has more than the {} digits that this interval allows. Write {}({}).",
                      *count, precision, field->name, std::to_string(*count).size());
    }
    total += *count * field->size;
  }
  if (last->name == "SECOND" && text.starts_with('.')) {
    text.remove_prefix(1);
    total += *ParseInt64(fmt::format("{:0<3.3}", TakeDigits(text)));
  }
  return text.empty() ? std::optional(total) : std::nullopt;
}

ExprPtr ResolveInterval(PendingCall& call) {
  call.RequireCount(5, 5);
  const auto field_at = [&](size_t index) {
    const auto* field =
        std::ranges::find(kIntervalFields, call.SymbolAt(index), &IntervalField::name);
    call.Require(field != std::end(kIntervalFields));
    return field;
  };
  const IntervalField* first = field_at(1);
  const IntervalField* last = field_at(2);
  const std::string_view text = Trim(call.LiteralAt(0).bytes());
  const size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const std::optional<int64_t> size =
      ParseInterval(text.substr(sign), first, last, call.LiteralAt(3).integer());
  if (!size || (first->in_months && *size > INT32_MAX)) {
    throw UserError("'{}' is not an interval of {}{}.", text, first->name,
                    first == last ? "" : fmt::format(" TO {}", last->name));
  }
  return MakeLiteral(Value(text.starts_with('-') ? -*size : *size),
                     Type(first->in_months ? TypeId::kIntervalMonths : TypeId::kIntervalMillis));
}

}  // namespace

Functions TimeLiteralFunctions() {
  return {
      {"DATE LITERAL", "DATE '2024-01-31'", "A date.", ResolveDate},
      {"TIME LITERAL", "TIME '23:59:00'", "A time of day.", ResolveTime},
      {"TIMESTAMP LITERAL", "TIMESTAMP '2024-01-31 23:59:00.5'",
       "A timestamp, as precise as its fraction is long.", ResolveTimestamp<TypeId::kTimestamp>},
      {"TIMESTAMP_LTZ LITERAL", "TIMESTAMP WITH LOCAL TIME ZONE '2024-01-31 23:59:00'",
       "The instant at that time in UTC.", ResolveTimestamp<TypeId::kTimestampLtz>},
      {"INTERVAL LITERAL", "INTERVAL '1 12:30' DAY[(digits)] [TO MINUTE]",
       "An interval of months, or of milliseconds. Its first field has 2 digits unless told more.",
       ResolveInterval},
  };
}

}  // namespace moulin
