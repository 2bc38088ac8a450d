#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace moulin {

inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kMillisPerDay = kSecondsPerDay * 1000;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

// For a positive divisor.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t FloorMod(int64_t value, int64_t divisor) {
  return value - FloorDiv(value, divisor) * divisor;
}

// A timestamp counts milli-, micro- or nanoseconds: the coarsest that its precision allows.
constexpr int64_t TicksPerSecond(int precision) {
  return precision <= 3 ? 1000 : precision <= 6 ? 1'000'000 : kNanosPerSecond;
}
constexpr int64_t TicksPerMilli(int precision) { return TicksPerSecond(precision) / 1000; }

// In the proleptic Gregorian calendar.
struct CivilDate {
  int year;
  int month;
  int day;
};
int64_t DaysFromCivil(CivilDate date);
CivilDate CivilFromDays(int64_t days);
int DaysInMonth(int year, int month);

// The timestamp at that time, cut to `precision` digits. Nothing if 64 bits can't hold it.
std::optional<int64_t> MakeTimestamp(int64_t seconds, int64_t nanos, int precision);

// "2026-03-02", "07:59:30.250" and "2026-03-02 07:59:30.250", with exactly `precision` digits of
// fraction.
void AppendDate(std::string& out, int64_t days);
void AppendTime(std::string& out, int64_t millis_of_day, int precision);
void AppendTimestamp(std::string& out, int64_t ticks, int precision, char separator = ' ');

}  // namespace moulin
