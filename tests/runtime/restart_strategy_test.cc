#include "runtime/restart_strategy.h"

#include <gtest/gtest.h>

namespace moulin {
namespace {

using std::chrono::seconds;

// In seconds, and -1 for a final failure.
std::vector<int64_t> Delays(const RestartPolicy& policy,
                            const std::vector<int64_t>& failure_seconds) {
  RestartStrategy strategy(policy, Random(1));
  std::vector<int64_t> delays;
  delays.reserve(failure_seconds.size());
  for (const int64_t second : failure_seconds)
    delays.push_back(strategy.OnFailure(second * 1000).value_or(seconds(-1)).count() / 1000);
  return delays;
}

TEST(RestartStrategy, AFixedNumberIsCountedOverTheJobsLife) {
  EXPECT_EQ(Delays({.restarts = 2, .delay = seconds(3)}, {0, 1000, 9000}),
            (std::vector<int64_t>{3, 3, -1}));
}

TEST(RestartStrategy, ARateCountsOnlyRecentFailures) {
  EXPECT_EQ(
      Delays({.restarts = 2, .window = seconds(60), .delay = seconds(1)}, {0, 40, 80, 120, 130}),
      (std::vector<int64_t>{1, 1, 1, 1, -1}));
}

TEST(RestartStrategy, BackoffGrowsToItsLimitAndStartsOverAfterCalm) {
  const RestartPolicy policy{.restarts = 4,
                             .delay = seconds(1),
                             .multiplier = 3,
                             .longest_delay = seconds(10),
                             .reset_after = seconds(100)};
  EXPECT_EQ(Delays(policy, {0, 5, 10, 20, 200, 205, 210, 220, 240}),
            (std::vector<int64_t>{1, 3, 9, 10, 1, 3, 9, 10, -1}));
}

}  // namespace
}  // namespace moulin
