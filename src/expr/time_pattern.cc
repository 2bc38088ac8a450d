// Reading a pattern, and formatting with it.

#include "expr/time_pattern.h"

#include <algorithm>

namespace moulin {
namespace {

using Element = TimePattern::Element;

bool IsAnyOf(char letter, std::string_view letters) { return letters.find(letter) != letters.npos; }

// From just after the opening quote. Two quotes stand for one, inside quotes or out.
std::string TakeQuoted(std::string_view& rest, std::string_view pattern) {
  if (rest.starts_with('\'')) {
    rest.remove_prefix(1);
    return "'";
  }
  std::string text;
  while (true) {
    const size_t quote = rest.find('\'');
    if (quote == rest.npos)
      throw DataError("The time pattern '{}' has an unclosed quote.", pattern);
    text += rest.substr(0, quote);
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('\'')) return text;
    text += '\'';
    rest.remove_prefix(1);
  }
}

void AppendNumber(std::string& out, int64_t number, size_t width) {
  if (number < 0) out += '-';
  const fmt::format_int digits(std::abs(number));
  // Adding one character is inlined, and appending a run is not.
  for (; width > digits.size(); --width) out += '0';
  for (size_t i = 0; i < digits.size(); ++i) out += digits.data()[i];
}

void AppendOffset(std::string& out, int offset, std::string_view separator, bool with_minutes) {
  out += offset < 0 ? '-' : '+';
  AppendNumber(out, std::abs(offset) / 3600, 2);
  if (with_minutes) AppendNumber(out += separator, std::abs(offset) / 60 % 60, 2);
}

// The fields of one time.
class Printer {
 public:
  Printer(std::string& out, Instant local, bool lenient)
      : out_(out),
        local_(local),
        days_(local.days()),
        date_(CivilFromDays(days_)),
        lenient_(lenient) {}

  void Print(const Element& element) {
    const int count = element.count;
    const int second = local_.second_of_day();
    // A week belongs to the year in which it ends.
    const int64_t saturday = days_ + 7 - DayOfWeek(days_);
    const auto number = [&](int64_t value) { AppendNumber(out_, value, count); };
    switch (element.letter) {
      case 'G':
        out_ += date_.year > 0 ? "AD" : "BC";
        return;
      case 'y':
        return Year(date_.year > 0 ? date_.year : 1 - date_.year, count);
      case 'u':
        return lenient_ ? number(IsoDayOfWeek(days_)) : Year(date_.year, count);
      case 'Y':
        return Year(CivilFromDays(saturday).year, count);
      case 'Q':
      case 'q':
        return Quarter(count);
      case 'M':
      case 'L':
        return count < 3 ? number(date_.month) : Name(kMonthNames[date_.month - 1], count);
      case 'w':
        return number((DayOfYear(saturday) + 6) / 7);
      case 'W':
        return number((date_.day + (saturday - days_) + 6) / 7);
      case 'D':
        return number(DayOfYear(days_));
      case 'd':
        return number(date_.day);
      case 'F':
        return number(lenient_ ? (date_.day + 6) / 7 : (date_.day - 1) % 7 + 1);
      case 'e':
      case 'c':
        if (count < 3) return number(DayOfWeek(days_));
        [[fallthrough]];
      case 'E':
        return Name(kDayNames[DayOfWeek(days_) - 1], count);
      case 'a':
        out_ += second < 12 * 3600 ? "AM" : "PM";
        return;
      case 'H':
        return number(second / 3600);
      case 'k':
        return number((second / 3600 + 23) % 24 + 1);
      case 'K':
        return number(second / 3600 % 12);
      case 'h':
        return number((second / 3600 + 11) % 12 + 1);
      case 'm':
        return number(second / 60 % 60);
      case 's':
        return number(second % 60);
      case 'S':
        return lenient_ ? number(local_.nanos / 1'000'000) : Fraction(count);
      case 'n':
        return number(local_.nanos);
      case 'A':
        return number(second * 1000 + local_.nanos / 1'000'000);
      case 'N':
        return number(second * kNanosPerSecond + local_.nanos);
      default:
        return;  // a bracket
    }
  }

  void PrintZone(const Element& element, int offset, const TimeZone& zone) {
    const int count = element.count;
    if (element.letter == 'z') {
      out_ += zone.AbbreviationAt(local_.seconds - offset);
    } else if (element.letter == 'V') {
      out_ += zone.name();
    } else if (element.letter == 'Z') {
      AppendOffset(out_, offset, !lenient_ && count > 3 ? ":" : "", true);
    } else if (element.letter == 'X' && offset == 0) {
      out_ += 'Z';
    } else {
      const bool with_minutes = count > 1 || (!lenient_ && offset % 3600 != 0);
      AppendOffset(out_, offset, count == 3 || count == 5 ? ":" : "", with_minutes);
    }
  }

 private:
  void Year(int year, int count) {
    AppendNumber(out_, count == 2 ? FloorMod(year, 100) : year, count);
  }

  void Name(std::string_view name, int count) {
    out_ += name.substr(0, count < 4 ? 3 : count == 5 && !lenient_ ? 1 : name.size());
  }

  void Quarter(int count) {
    static constexpr std::string_view kOrdinals[] = {"1st", "2nd", "3rd", "4th"};
    const int quarter = (date_.month + 2) / 3;
    if (count == 4) {
      out_.append(kOrdinals[quarter - 1]).append(" quarter");
    } else {
      AppendNumber(out_ += count == 3 ? "Q" : "", quarter, count == 2 ? 2 : 1);
    }
  }

  void Fraction(int count) {
    const size_t end = out_.size() + count;
    AppendNumber(out_, local_.nanos, 9);
    out_.resize(end, '0');
  }

  std::string& out_;
  const Instant local_;
  const int64_t days_;
  const CivilDate date_;
  const bool lenient_;
};

constexpr std::string_view kZoneLetters = "zZXxV";

}  // namespace

TimePattern::TimePattern(std::string_view pattern, Dialect dialect) : dialect_(dialect) {
  const bool strict = dialect == Dialect::kStrict;
  const std::string_view letters =
      strict ? "GyuYQqMLwWDdFEecaHkKhmsSnANzZXxV" : "GyuYMLwWDdFEaHkKhmsSzZX";
  for (std::string_view rest = pattern; !rest.empty();) {
    const char first = rest[0];
    const bool is_letter = (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z');
    const size_t count = is_letter ? std::min(rest.find_first_not_of(first), rest.size()) : 1;
    rest.remove_prefix(count);
    if (is_letter && (!IsAnyOf(first, letters) || count > 19)) {
      throw DataError("The time pattern '{}' has no field '{}'. Put literal text in single quotes.",
                      pattern, std::string(count, first));
    }
    if (is_letter || (strict && IsAnyOf(first, "[]"))) {
      elements_.push_back({first, static_cast<int>(count)});
    } else {
      elements_.push_back(
          {.text = first == '\'' ? TakeQuoted(rest, pattern) : std::string(1, first)});
    }
    shows_zone_ = shows_zone_ || IsAnyOf(first, kZoneLetters);
    const int64_t resolution = IsAnyOf(first, "SnAN")    ? 0
                               : first == 's'            ? 1
                               : first == 'm'            ? 60
                               : IsAnyOf(first, "aHkKh") ? 3600
                                                         : kSecondsPerDay;
    resolution_seconds_ = std::min(resolution_seconds_, resolution);
  }
}

void TimePattern::Render(Instant local, int offset, const TimeZone& zone) {
  text_.clear();
  Printer printer(text_, local, dialect_ == Dialect::kLenient);
  for (const Element& element : elements_) {
    if (element.letter == 0) {
      for (const char c : element.text) text_ += c;
    } else if (shows_zone_ && IsAnyOf(element.letter, kZoneLetters)) {
      printer.PrintZone(element, offset, zone);
    } else {
      printer.Print(element);
    }
  }
  if (resolution_seconds_ == 0) return;
  text_begin_ = local.seconds - FloorMod(local.seconds, resolution_seconds_);
  text_end_ = text_begin_ + resolution_seconds_;
  text_offset_ = offset;
}

}  // namespace moulin
