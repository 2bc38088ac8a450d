#include "data/time_zone.h"

#include "data/calendar.h"
#include "support/errors.h"

namespace moulin {
namespace {

constexpr int kHour = 3600;

int64_t At(CivilDate date, int minutes) {
  return DaysFromCivil(date) * kSecondsPerDay + minutes * 60;
}

TEST(TimeZone, ReadsFixedOffsets) {
  EXPECT_EQ(TimeZone::Get("GMT-8").OffsetAt(0), -8 * kHour);
  EXPECT_EQ(TimeZone::Get("+05:30").OffsetAt(0), 5 * kHour + 1800);
  EXPECT_TRUE(TimeZone::Get("UTC").is_fixed());
  EXPECT_FALSE(TimeZone::Find("GMT+25"));
  EXPECT_ERROR(TimeZone::Get("Europe/Pariss"), "Did you mean 'Europe/Paris'?");
}

TEST(TimeZone, SkippedAndRepeatedTimesTakeTheEarlierOffset) {
  TimeZone paris = TimeZone::Get("Europe/Paris");
  EXPECT_EQ(paris.OffsetOfLocal(At({2024, 3, 31}, 150)), kHour);
  EXPECT_EQ(paris.OffsetOfLocal(At({2024, 3, 31}, 180)), 2 * kHour);
  EXPECT_EQ(paris.OffsetOfLocal(At({2024, 10, 27}, 150)), 2 * kHour);
  EXPECT_EQ(paris.OffsetOfLocal(At({2024, 10, 27}, 180)), kHour);
}

}  // namespace
}  // namespace moulin
