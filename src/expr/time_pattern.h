#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/instant.h"

namespace moulin {

// A Java pattern for dates and times, such as "yyyy-MM-dd HH:mm", with the names and weeks of the
// United States. It belongs to one task.
class TimePattern {
 public:
  // Flink's functions use both of Java's formatters, which differ in a few letters and in rigour.
  enum class Dialect : uint8_t {
    kStrict,   // DateTimeFormatter
    kLenient,  // SimpleDateFormat: any width, values that roll over, and any text at the end
  };

  struct Parsed {
    Instant local;
    std::optional<int> offset;
  };

  // A malformed pattern is a data error.
  TimePattern(std::string_view pattern, Dialect dialect);

  bool shows_zone() const { return shows_zone_; }

  // The text of an instant in `zone`, which must be the same at every call. The view lasts until
  // the next call.
  std::string_view Format(Instant utc, TimeZone& zone) {
    // Times mostly come in order, so the text is most often the last one.
    const int offset = zone.OffsetAt(utc.seconds);
    const int64_t local = utc.seconds + offset;
    if (local < text_begin_ || local >= text_end_ || offset != text_offset_) {
      Render({local, utc.nanos}, offset, zone);
    }
    return text_;
  }

  // A lenient two-digit year falls from 80 years before `current_year` to 19 after it.
  std::optional<Parsed> Parse(std::string_view text, int current_year) const;

  // A run of one letter, a bracket around an optional part, or literal text (with no letter).
  struct Element {
    char letter = 0;
    int count = 0;
    std::string text;
  };

 private:
  void Render(Instant local, int offset, const TimeZone& zone);

  Dialect dialect_;
  std::vector<Element> elements_;
  bool shows_zone_ = false;
  int64_t resolution_seconds_ = kSecondsPerDay;  // 0 if it shows fractions of a second

  // The last text, and the local seconds over which it holds.
  std::string text_;
  int64_t text_begin_ = 0;
  int64_t text_end_ = 0;
  int text_offset_ = 0;
};

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
inline constexpr std::string_view kDayNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                 "Thursday", "Friday", "Saturday"};

}  // namespace moulin
