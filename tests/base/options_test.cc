#include "base/options.h"

#include "support/errors.h"

namespace moulin {
namespace {

const Option<Duration> kInterval({.key = "flush.interval",
                                  .default_text = "1 s",
                                  .aliases = {"flush"}});
const Option<int64_t> kMin({.key = "fields.*.min", .minimum = 0});
const Option<std::string> kMode({.key = "mode", .choices = {"batch", "streaming"}});

TEST(Options, FallBackFromKeyToAliasToDefault) {
  EXPECT_EQ(kInterval.Get({{"flush.interval", "2 min"}, {"flush", "5"}}).count(), 120'000);
  EXPECT_EQ(kInterval.Get({{"flush", "5"}}).count(), 5);
  EXPECT_EQ(kInterval.Get({}).count(), 1000);
  EXPECT_ERROR(kMode.Get({}), "'mode' is required");
}

TEST(Options, WildcardStandsForAName) {
  EXPECT_EQ(kMin.Get({{"fields.id.min", "7"}}, "id"), 7);
  EXPECT_ERROR(ValidateOptions({{"fields.id.min", "-1"}}, {&kMin}, "x"), "at least 0");
}

TEST(Options, UnknownKeyNamesTheNearest) {
  EXPECT_ERROR(ValidateOptions({{"flush.intervall", "1"}}, {&kMode, &kInterval}, "x"),
               "nearest known one is 'flush.interval'");
}

TEST(Options, BadValuesAreRefused) {
  EXPECT_EQ(kMode.Get({{"mode", "BATCH"}}), "batch");
  EXPECT_ERROR(kMode.Get({{"mode", "bacth"}}), "Did you mean 'batch'?");
  EXPECT_ERROR(kInterval.Get({{"flush", "9999999999999999 d"}}), "must be a duration");
  EXPECT_EQ(ParseByteSize("3 MB")->bytes, 3 << 20);
}

}  // namespace
}  // namespace moulin
