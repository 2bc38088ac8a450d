#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "data/calendar.h"
#include "data/column_builder.h"
#include "data/time_zone.h"

namespace moulin {

// A point in time since the epoch, in UTC or on a local clock. Any DATE, TIME or timestamp fits.
struct Instant {
  int64_t seconds = 0;
  int32_t nanos = 0;

  int64_t days() const { return FloorDiv(seconds, kSecondsPerDay); }
  int second_of_day() const { return static_cast<int>(FloorMod(seconds, kSecondsPerDay)); }

  // Each branch divides by a constant, which is far faster than by a variable.
  static Instant OfTicks(int64_t ticks, int precision) {
    return precision <= 3   ? Of<1000>(ticks)
           : precision <= 6 ? Of<1'000'000>(ticks)
                            : Of<kNanosPerSecond>(ticks);
  }

  template <int64_t kTicksPerSecond>
  static Instant Of(int64_t ticks) {
    const int64_t nanos = FloorMod(ticks, kTicksPerSecond) * (kNanosPerSecond / kTicksPerSecond);
    return {FloorDiv(ticks, kTicksPerSecond), static_cast<int32_t>(nanos)};
  }
};

// Reads and writes the values of a DATE, TIME or timestamp type as times on the local clock. A
// TIME is on 1 January 1970. The zone matters only to TIMESTAMP_LTZ.
class LocalTimeCodec {
 public:
  LocalTimeCodec(Type type, std::string_view zone);

  // Whether the type is the commonest one, which a loop can read without calling Read.
  bool HoldsLocalMillis() const { return type_.Is(TypeId::kTimestamp) && type_.precision() <= 3; }
  Instant Read(const Column& column, int row);
  // Cuts what the type has no room for. A time out of its range is a data error.
  int64_t Write(Instant local);

  // The column of `time_at(row)`, an Instant or an optional one, for the valid rows.
  template <typename TimeAt>
  Column Generate(int rows, const Buffer& validity, TimeAt time_at) {
    ColumnBuilder out(type_);
    for (int row = 0; row < rows; ++row) {
      std::optional<Instant> time;
      if (!validity || GetBit(validity.get(), row)) time = time_at(row);
      if (time) {
        out.AppendInteger(Write(*time));
      } else {
        out.AppendNull();
      }
    }
    return out.Finish();
  }

 private:
  Type type_;
  TimeZone zone_;
};

// 1 for Monday to 7 for Sunday.
constexpr int IsoDayOfWeek(int64_t days) { return static_cast<int>(FloorMod(days + 3, 7)) + 1; }
// 1 for Sunday to 7 for Saturday.
constexpr int DayOfWeek(int64_t days) { return IsoDayOfWeek(days) % 7 + 1; }
int DayOfYear(int64_t days);
// Keeps the day of the month, or takes the month's last.
int64_t AddMonths(int64_t days, int64_t months);

// The forms that CAST reads. Nothing if the text is none of them.
std::optional<int64_t> ParseDate(std::string_view text);
std::optional<Instant> ParseTime(std::string_view text);
std::optional<Instant> ParseTimestamp(std::string_view text);

}  // namespace moulin
