#include "expr/instant.h"

#include <algorithm>

#include "base/text.h"

namespace moulin {
namespace {

// Reads digits and separators. After a mismatch, it stays failed.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool Done() const { return !failed_ && rest_.empty(); }

  bool Skip(char separator) {
    if (!rest_.starts_with(separator)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int Number(size_t fewest_digits, size_t most_digits, int minimum, int maximum) {
    int number = 0;
    size_t digits = 0;
    for (; digits < std::min(most_digits, rest_.size()) && IsDigit(rest_[digits]); ++digits) {
      number = number * 10 + (rest_[digits] - '0');
    }
    rest_.remove_prefix(digits);
    failed_ = failed_ || digits < fewest_digits || number < minimum || number > maximum;
    return failed_ ? minimum : number;
  }

  int After(char separator, int minimum, int maximum) {
    failed_ = !Skip(separator) || failed_;
    return Number(1, 2, minimum, maximum);
  }

  int32_t Fraction() {
    int32_t nanos = 0;
    if (!Skip('.')) return nanos;
    for (int32_t weight = 100'000'000; weight > 0; weight /= 10)
      nanos += weight * Number(0, 1, 0, 9);
    return nanos;
  }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace

LocalTimeCodec::LocalTimeCodec(Type type, std::string_view zone)
    : type_(std::move(type)),
      zone_(type_.Is(TypeId::kTimestampLtz) ? TimeZone::Get(zone) : TimeZone()) {}

Instant LocalTimeCodec::Read(const Column& column, int row) {
  if (type_.Is(TypeId::kDate)) return {column.At<int32_t>(row) * kSecondsPerDay};
  if (type_.Is(TypeId::kTime)) return Instant::Of<1000>(column.At<int32_t>(row));
  Instant time = Instant::OfTicks(column.At<int64_t>(row), type_.precision());
  time.seconds += zone_.OffsetAt(time.seconds);
  return time;
}

int64_t LocalTimeCodec::Write(Instant local) {
  std::optional<int64_t> value;
  if (type_.Is(TypeId::kDate)) {
    if (local.days() == static_cast<int32_t>(local.days())) value = local.days();
  } else if (type_.Is(TypeId::kTime)) {
    value = MakeTimestamp(local.second_of_day(), local.nanos, std::min(type_.precision(), 3));
  } else {
    const int64_t seconds = local.seconds - zone_.OffsetOfLocal(local.seconds);
    value = MakeTimestamp(seconds, local.nanos, type_.precision());
  }
  if (!value) {
    throw DataError("A time in the year {} is out of the range of {}.",
                    CivilFromDays(local.days()).year, type_.Nullable());
  }
  return *value;
}

int DayOfYear(int64_t days) {
  return static_cast<int>(days - DaysFromCivil({CivilFromDays(days).year, 1, 1})) + 1;
}

int64_t AddMonths(int64_t days, int64_t months) {
  const CivilDate date = CivilFromDays(days);
  const int64_t total = date.year * int64_t{12} + date.month - 1 + months;
  const auto year = static_cast<int>(FloorDiv(total, 12));
  const int month = static_cast<int>(FloorMod(total, 12)) + 1;
  return DaysFromCivil({year, month, std::min(date.day, DaysInMonth(year, month))});
}

std::optional<int64_t> ParseDate(std::string_view text) {
  // Whatever follows a space is taken for a time, and ignored.
  Scanner in(text.substr(0, text.find(' ', 1)));
  in.Skip(' ');
  CivilDate date = {in.Number(1, 4, 0, 9999), 1, 1};
  if (!in.Done()) date.month = in.After('-', 1, 12);
  if (!in.Done()) date.day = in.After('-', 1, DaysInMonth(date.year, date.month));
  return in.Done() ? std::optional(DaysFromCivil(date)) : std::nullopt;
}

std::optional<Instant> ParseTime(std::string_view text) {
  Scanner in(Trim(text));
  Instant time = {in.Number(1, 2, 0, 23) * 3600};
  if (!in.Done()) time.seconds += in.After(':', 0, 59) * 60;
  if (!in.Done()) time.seconds += in.After(':', 0, 59);
  time.nanos = in.Fraction();
  return in.Done() ? std::optional(time) : std::nullopt;
}

std::optional<Instant> ParseTimestamp(std::string_view text) {
  Scanner in(text);
  CivilDate date = {in.Number(4, 4, 1, 9999), in.After('-', 1, 12), in.After('-', 1, 31)};
  // Java's lenient reading: 30 February is the month's last day, and 24:00:00 is the next day.
  date.day = std::min(date.day, DaysInMonth(date.year, date.month));
  Instant time;
  if (!in.Done()) {
    time.seconds = in.After(' ', 0, 24) * 3600;
    time.seconds += in.After(':', 0, 59) * 60;
    time.seconds += in.After(':', 0, 59);
    time.nanos = in.Fraction();
  }
  if (!in.Done() || time.seconds + std::min(time.nanos, 1) > kSecondsPerDay) return std::nullopt;
  time.seconds += DaysFromCivil(date) * kSecondsPerDay;
  return time;
}

}  // namespace moulin
