// Parsing text with a TimePattern.

#include <algorithm>
#include <span>

#include "base/text.h"
#include "data/decimal.h"
#include "expr/time_pattern.h"

namespace moulin {
namespace {

using Element = TimePattern::Element;

bool IsNumeric(const Element& element) {
  constexpr std::string_view kAlways = "yuYwWDdFHkKhmsSnAN";
  constexpr std::string_view kWhenShort = "MLQqec";
  return kAlways.find(element.letter) != kAlways.npos ||
         (kWhenShort.find(element.letter) != kWhenShort.npos && element.count < 3);
}

// The text that is left, and the fields read so far. A copy is a point to go back to.
class Reader {
 public:
  Reader(std::string_view text, bool lenient, int current_year)
      : rest_(text), lenient_(lenient), first_short_year_(lenient ? current_year - 80 : 2000) {}

  // `following` is the rest of the pattern.
  bool Read(const Element& element, std::span<const Element> following) {
    if (element.letter == 0) return Skip(element.text);
    while (lenient_ && (rest_.starts_with(' ') || rest_.starts_with('\t'))) rest_.remove_prefix(1);
    return IsNumeric(element) ? ReadNumber(element, following) : ReadWord(element);
  }

  std::optional<TimePattern::Parsed> Finish() {
    if (half_day_hour_ && (afternoon_ || lenient_)) {
      hour_ = *half_day_hour_ % 12 + (afternoon_.value_or(false) ? 12 : 0);
    }
    const int64_t seconds = (hour_ * 60 + minute_) * 60 + second_;
    if (!lenient_) {
      const bool in_range = month_ >= 1 && month_ <= 12 && day_ >= 1 && day_ <= 31 &&
                            minute_ < 60 && second_ < 60 && seconds <= kSecondsPerDay &&
                            nanos_ < kNanosPerSecond && day_of_year_.value_or(1) <= 366 &&
                            half_day_hour_.value_or(0) <= 12;
      if (!in_range || !rest_.empty()) return std::nullopt;
      day_ = std::min<int64_t>(day_, DaysInMonth(year_, static_cast<int>(month_)));
    }
    const int64_t new_year = DaysFromCivil({year_, 1, 1});
    const int64_t days =
        day_of_year_ ? new_year + *day_of_year_ - 1 : AddMonths(new_year, month_ - 1) + day_ - 1;
    const Instant fraction = Instant::Of<kNanosPerSecond>(nanos_);
    return {{{days * kSecondsPerDay + seconds + fraction.seconds, fraction.nanos}, offset_}};
  }

 private:
  bool Skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool ReadNumber(const Element& element, std::span<const Element> following) {
    constexpr size_t kMostDigits = 9;
    const auto count = static_cast<size_t>(element.count);
    size_t digits = std::ranges::find_if_not(rest_, IsDigit) - rest_.begin();
    const bool abuts = !following.empty() && IsNumeric(following[0]);
    if (abuts && !lenient_ && count == 1) {
      // A field of any width leaves room for the fixed ones that follow it.
      for (; !following.empty() && IsNumeric(following[0]); following = following.subspan(1)) {
        digits -= std::min<size_t>(digits, following[0].count);
      }
    } else if (abuts || (!lenient_ && (count > 1 || element.letter == 'S'))) {
      digits = std::min(digits, element.letter == 'D' && !abuts ? 3 : count);
    }
    if (digits == 0 || digits > kMostDigits || (!lenient_ && digits < count)) return false;
    Store(element, *ParseInt64(rest_.substr(0, digits)), static_cast<int>(digits));
    rest_.remove_prefix(digits);
    return true;
  }

  void Store(const Element& element, int64_t value, int digits) {
    switch (element.letter) {
      case 'u':
        if (lenient_) return;
        [[fallthrough]];
      case 'y':
      case 'Y': {
        const bool is_short = digits == 2 && (lenient_ ? element.count <= 2 : element.count == 2);
        year_ = static_cast<int>(
            is_short ? first_short_year_ + FloorMod(value - first_short_year_, 100) : value);
        return;
      }
      case 'M':
      case 'L':
        month_ = value;
        return;
      case 'd':
        day_ = value;
        return;
      case 'D':
        day_of_year_ = value;
        return;
      case 'H':
      case 'k':
        hour_ = element.letter == 'k' && value == 24 ? 0 : value;
        return;
      case 'h':
      case 'K':
        half_day_hour_ = value;
        return;
      case 'm':
        minute_ = value;
        return;
      case 's':
        second_ = value;
        return;
      case 'S':
        nanos_ = value * static_cast<int64_t>(PowerOfTen(lenient_ ? 6 : 9 - digits));
        return;
      case 'n':
        nanos_ = value;
        return;
      default:
        return;  // weeks and quarters follow from the date
    }
  }

  // The position of the name that is here, in full or cut to three letters.
  std::optional<int> ReadName(std::span<const std::string_view> names, int count) {
    for (const bool full : {true, false}) {
      for (size_t i = 0; i < names.size() && (lenient_ || full == (count >= 4)); ++i) {
        const std::string_view name = full ? names[i] : names[i].substr(0, 3);
        const std::string_view text = rest_.substr(0, name.size());
        if (lenient_ ? EqualsIgnoreCase(text, name) : text == name) {
          rest_.remove_prefix(name.size());
          return static_cast<int>(i);
        }
      }
    }
    return std::nullopt;
  }

  bool ReadZone(char letter) {
    static constexpr std::pair<std::string_view, int> kHours[] = {
        {"Z", 0},    {"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5}, {"MST", -7},
        {"MDT", -6}, {"PST", -8}, {"PDT", -7}, {"CET", 1},  {"CEST", 2}, {"JST", 9}};
    const bool is_universal = letter != 'X' && (Skip("UTC") || Skip("GMT"));
    offset_ = TakeZoneOffset(rest_);
    if (!offset_ && is_universal) offset_ = 0;
    for (const auto& [name, hours] : kHours) {
      if (!offset_ && Skip(name)) offset_ = hours * 3600;
    }
    return offset_.has_value();
  }

  bool ReadWord(const Element& element) {
    static constexpr std::string_view kHalves[] = {"AM", "PM"};
    switch (element.letter) {
      case 'M':
      case 'L':
        month_ = ReadName(kMonthNames, element.count).value_or(-1) + 1;
        return month_ > 0;
      case 'E':
      case 'e':
      case 'c':
        return ReadName(kDayNames, element.count).has_value();
      case 'a': {
        const std::optional<int> half = ReadName(kHalves, element.count);
        afternoon_ = half == 1;
        return half.has_value();
      }
      case 'G':
        return Skip("AD");
      default:
        return ReadZone(element.letter);
    }
  }

  std::string_view rest_;
  bool lenient_;
  int first_short_year_;
  int year_ = 1970;
  int64_t month_ = 1;
  int64_t day_ = 1;
  int64_t hour_ = 0;
  int64_t minute_ = 0;
  int64_t second_ = 0;
  int64_t nanos_ = 0;
  std::optional<int64_t> day_of_year_;
  std::optional<int64_t> half_day_hour_;
  std::optional<bool> afternoon_;
  std::optional<int> offset_;
};

}  // namespace

std::optional<TimePattern::Parsed> TimePattern::Parse(std::string_view text,
                                                      int current_year) const {
  Reader reader(text, dialect_ == Dialect::kLenient, current_year);
  std::vector<Reader> before_options;
  int skipped_depth = 0;  // of the optional parts being passed over after a mismatch
  for (size_t i = 0; i < elements_.size(); ++i) {
    const char letter = elements_[i].letter;
    if (skipped_depth > 0) {
      skipped_depth += letter == '[' ? 1 : letter == ']' ? -1 : 0;
    } else if (letter == '[') {
      before_options.push_back(reader);
    } else if (letter == ']') {
      if (!before_options.empty()) before_options.pop_back();
    } else if (!reader.Read(elements_[i], std::span(elements_).subspan(i + 1))) {
      if (before_options.empty()) return std::nullopt;
      reader = before_options.back();
      before_options.pop_back();
      skipped_depth = 1;
    }
  }
  return reader.Finish();
}

}  // namespace moulin
