#include "formats/text/scalar_parser.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/base64.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/floating_text.h"
#include "formats/text/bad_text.h"

namespace moulin {
namespace {

// Takes the parts of dates and times from the front of a text. After a failure, Done() is false.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  bool Done() const { return ok_ && rest_.empty(); }
  size_t remaining() const { return rest_.size(); }

  int64_t Days() {
    const bool is_negative = Accept('-');
    const int year = is_negative || Accept('+') ? Number(4, 7, 5'000'000) : Number(4, 4, 9999);
    CivilDate date{.year = is_negative ? -year : year};
    Expect('-');
    date.month = Number(1, 2, 12);
    Expect('-');
    date.day = Number(1, 2, 31);
    ok_ = ok_ && date.month > 0 && date.day > 0 && date.day <= DaysInMonth(date.year, date.month);
    return DaysFromCivil(date);
  }

  int64_t SecondOfDay() {
    const int hour = Number(2, 2, 23);
    Expect(':');
    const int minute = Number(2, 2, 59);
    return hour * 3600 + minute * 60 + (Accept(':') ? Number(2, 2, 59) : 0);
  }

  int64_t EpochSecond() {
    const int64_t days = Days();
    if (!Accept('T')) Expect(' ');
    return days * kSecondsPerDay + SecondOfDay();
  }

  int64_t Nanos() {
    static constexpr std::array<int64_t, 10> kScale = {
        0, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1000, 100, 10, 1};
    if (!Accept('.')) return 0;
    const size_t before = rest_.size();
    const int fraction = Number(0, 9, 999'999'999);
    return fraction * kScale[before - rest_.size()];
  }

  int64_t OffsetSeconds() {
    if (Accept('Z')) return 0;
    const bool is_west = Accept('-');
    if (!is_west) Expect('+');
    int seconds = Number(2, 2, 18) * 3600;
    if (Accept(':') || !rest_.empty()) seconds += Number(2, 2, 59) * 60;
    return is_west ? -seconds : seconds;
  }

 private:
  bool Accept(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void Expect(char wanted) { ok_ = Accept(wanted) && ok_; }

  int Number(size_t min_digits, size_t max_digits, int max_value) {
    int value = 0;
    size_t count = 0;
    for (; count < std::min(max_digits, rest_.size()) && IsDigit(rest_[count]); ++count) {
      value = value * 10 + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    ok_ = ok_ && count >= min_digits && value <= max_value;
    return value;
  }

  std::string_view rest_;
  bool ok_ = true;
};

template <typename T>
bool ParseInteger(std::string_view text, ColumnBuilder& builder) {
  const std::optional<int64_t> value = ParseInt64(text);
  if (!value || *value != static_cast<T>(*value)) return false;
  builder.Append(static_cast<T>(*value));
  return true;
}

template <typename T>
bool ParseReal(std::string_view text, ColumnBuilder& builder) {
  const std::optional<T> value = ParseFloating<T>(text);
  if (value) builder.Append(*value);
  return value.has_value();
}

bool ParseDate(std::string_view text, ColumnBuilder& builder) {
  TimeScanner scanner(text);
  const int64_t days = scanner.Days();
  if (scanner.Done()) builder.Append(static_cast<int32_t>(days));
  return scanner.Done();
}

bool ParseTime(std::string_view text, int precision, ColumnBuilder& builder) {
  TimeScanner scanner(text);
  const int64_t seconds = scanner.SecondOfDay();
  const auto millis = MakeTimestamp(seconds, scanner.Nanos(), std::min(precision, 3));
  if (scanner.Done()) builder.Append(static_cast<int32_t>(*millis));
  return scanner.Done();
}

// Three numbers with the same '/', '.' or '-' between them, at the start of a text.
struct LooseDate {
  static std::optional<LooseDate> Take(std::string_view text) {
    LooseDate date;
    const size_t mark = text.find_first_of("/.-");
    const char separator = mark == std::string_view::npos ? '/' : text[mark];
    for (std::string_view& number : date.numbers) {
      if (&number != date.numbers.data()) {
        if (!text.starts_with(separator)) return std::nullopt;
        text.remove_prefix(1);
      }
      number = text.substr(0, std::ranges::find_if_not(text, IsDigit) - text.begin());
      if (number.empty()) return std::nullopt;
      text.remove_prefix(number.size());
    }
    date.rest = text;
    return date;
  }

  std::array<std::string_view, 3> numbers;
  std::string_view rest;
};

bool HasFraction(const Type& type) { return type.IsFloating() || type.Is(TypeId::kDecimal); }
bool HasDate(const Type& type) { return type.IsTimestamp() || type.Is(TypeId::kDate); }

std::string_view ExampleOf(const Type& type) {
  if (type.IsBinary()) return " Expected Base64.";
  if (type.Is(TypeId::kDate)) return " Expected a date like '2026-03-02'.";
  if (type.Is(TypeId::kTime)) return " Expected a time like '07:59:30'.";
  if (type.Is(TypeId::kTimestamp)) return " Expected a time like '2026-03-02 07:59:30.250'.";
  if (type.Is(TypeId::kTimestampLtz)) {
    return " Expected a time with a zone, like '2026-03-02 07:59:30.250Z'.";
  }
  return "";
}

}  // namespace

ScalarParser::ScalarParser(std::string name, Type type, TextSpelling spelling)
    : name_(std::move(name)), type_(std::move(type)), spelling_(std::move(spelling)) {
  spelling_.has_decimal_comma = spelling_.has_decimal_comma && HasFraction(type_);
  if (type_.IsNested()) {
    throw UserError("'{}' is of type {}, which can't be read from plain text.", name_, type_);
  }
}

std::string ScalarParser::Complaint(std::string_view text) const {
  return fmt::format("Can't read {} as {} for '{}'.{}", Excerpt(text), type_.Nullable(), name_,
                     Advice(Trim(text)));
}

std::string ScalarParser::Advice(std::string_view text) const {
  const std::string& separator_option = spelling_.decimal_separator_option;
  if (spelling_.has_decimal_comma && text.find('.') != std::string_view::npos) {
    return fmt::format(" '{}' is ',', and no mark between thousands is read.", separator_option);
  }
  if (type_.IsNumeric() && text.find(',') != std::string_view::npos) {
    if (!HasFraction(type_) || separator_option.empty() || spelling_.has_decimal_comma) {
      return " No comma is read in a number of this column.";
    }
    return fmt::format(
        " If that is a decimal comma, set '{}' to ','. No mark between thousands is read.",
        separator_option);
  }
  const std::optional<LooseDate> date = HasDate(type_) ? LooseDate::Take(text) : std::nullopt;
  if (!date || date->numbers[0].size() > 2) return std::string(ExampleOf(type_));
  if (date->numbers[2].size() != 4) return " The year must have four digits.";
  if (spelling_.date_order_option.empty()) return std::string(ExampleOf(type_));
  return fmt::format(" Set '{}' to 'dmy' if the day comes first, or to 'mdy' if the month does.",
                     spelling_.date_order_option);
}

bool ScalarParser::ParseTyped(std::string_view text, ColumnBuilder& builder) {
  if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = Trim(text);
  if (spelling_.has_decimal_comma) return ParseWithComma(text, builder);
  const bool is_read =
      type_.IsTimestamp() ? ParseTimestamp(text, builder) : ParseTrimmed(text, builder);
  return is_read || (HasDate(type_) && ParseOtherDate(text, builder));
}

// A point could stand between thousands there.
bool ScalarParser::ParseWithComma(std::string_view text, ColumnBuilder& builder) {
  if (text.find('.') != std::string_view::npos) return false;
  decoded_ = text;
  std::ranges::replace(decoded_, ',', '.');
  return ParseTrimmed(decoded_, builder);
}

// Spells it as ISO does, and tries again.
bool ScalarParser::ParseOtherDate(std::string_view text, ColumnBuilder& builder) {
  std::optional<LooseDate> date = LooseDate::Take(text);
  if (!date) return false;
  auto& [year, month, day] = date->numbers;
  if (year.size() != 4) {
    if (spelling_.date_order == TextSpelling::DateOrder::kYearFirst) return false;
    std::swap(year, day);
    if (spelling_.date_order == TextSpelling::DateOrder::kMonthFirst) std::swap(month, day);
  }
  decoded_.assign(year).append("-").append(month).append("-").append(day).append(date->rest);
  // Spreadsheets write " 7:59".
  if (date->rest.find(':') == 2) decoded_.insert(decoded_.size() - date->rest.size() + 1, "0");
  return type_.IsTimestamp() ? ParseTimestamp(decoded_, builder) : ParseDate(decoded_, builder);
}

bool ScalarParser::ParseTrimmed(std::string_view text, ColumnBuilder& builder) {
  switch (type_.id()) {
    case TypeId::kBoolean: {
      const bool value = EqualsIgnoreCase(text, "true");
      if (!value && !EqualsIgnoreCase(text, "false")) NoticeOnce(text, "FALSE");
      builder.Append(value);
      return true;
    }
    case TypeId::kTinyInt:
      return ParseInteger<int8_t>(text, builder);
    case TypeId::kSmallInt:
      return ParseInteger<int16_t>(text, builder);
    case TypeId::kInt:
    case TypeId::kIntervalMonths:
      return ParseInteger<int32_t>(text, builder);
    case TypeId::kBigInt:
    case TypeId::kIntervalMillis:
      return ParseInteger<int64_t>(text, builder);
    case TypeId::kFloat:
      return ParseReal<float>(text, builder);
    case TypeId::kDouble:
      return ParseReal<double>(text, builder);
    case TypeId::kDecimal: {
      const ParsedDecimal parsed = ParseDecimal(text, type_.precision(), type_.scale());
      if (parsed.unscaled) builder.Append(*parsed.unscaled);
      if (parsed.unscaled || !parsed.is_number || !type_.nullable()) return !!parsed.unscaled;
      NoticeOnce(text, "NULL");
      builder.AppendNull();
      return true;
    }
    case TypeId::kBinary:
    case TypeId::kVarbinary:
      decoded_.clear();
      if (!AppendFromBase64(decoded_, text)) return false;
      builder.AppendBytes(decoded_);
      return true;
    case TypeId::kDate:
      return ParseDate(text, builder);
    case TypeId::kTime:
      return ParseTime(text, type_.precision(), builder);
    default:
      builder.AppendNull();
      return true;
  }
}

bool ScalarParser::ParseTimestamp(std::string_view text, ColumnBuilder& builder) {
  const bool is_same_second = last_second_ && text.size() >= kSecondLength &&
                              std::memcmp(text.data(), last_second_text_, kSecondLength) == 0;
  TimeScanner scanner(is_same_second ? text.substr(kSecondLength) : text);
  int64_t seconds = is_same_second ? *last_second_ : scanner.EpochSecond();
  if (!is_same_second && scanner.ok() && text.size() - scanner.remaining() == kSecondLength &&
      IsDigit(text[0])) {
    std::memcpy(last_second_text_, text.data(), kSecondLength);
    last_second_ = seconds;
  }
  const int64_t nanos = scanner.Nanos();
  const bool has_zone = type_.Is(TypeId::kTimestampLtz);
  const int64_t offset = has_zone || scanner.remaining() > 0 ? scanner.OffsetSeconds() : 0;
  if (!scanner.Done()) return false;
  if (offset != 0 && !has_zone) NoticeOnce(text, "its time in UTC");
  seconds -= offset;
  const std::optional<int64_t> ticks = MakeTimestamp(seconds, nanos, type_.precision());
  if (ticks) builder.Append(*ticks);
  return ticks.has_value();
}

void ScalarParser::NoticeOnce(std::string_view text, std::string_view outcome) {
  if (std::exchange(has_noticed_, true)) return;
  Notice(fmt::format("{} is not a {}, so '{}' reads it, and any like it, as {}.", Excerpt(text),
                     type_.Nullable(), name_, outcome));
}

}  // namespace moulin
