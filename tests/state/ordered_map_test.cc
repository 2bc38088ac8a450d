#include "state/ordered_map.h"

#include <gtest/gtest.h>

#include <map>

#include "base/random.h"

namespace moulin {
namespace {

TEST(OrderedMap, RandomOperationsAgreeWithAModel) {
  MemoryBudget budget(1 << 30);
  MapHome home{Arena(budget)};
  OrderedMap map(home);
  std::map<std::string, int64_t> model;
  Random random(1);
  for (int step = 1; step <= 30'000; ++step) {
    // Half of the keys share a prefix longer than the one that leaves hold.
    const std::string key =
        (random.Below(2) == 0 ? "long prefix " : "") + std::to_string(random.Below(1500));
    if (step % 7000 == 0) {
      map.EraseBefore(map.LowerBound(key));
      model.erase(model.begin(), model.lower_bound(key));
    } else if (random.Below(5) < 3) {
      ASSERT_EQ(map.Count(key, 1), ++model[key] == 1);
    } else {
      const bool goes = model.contains(key) && --model[key] == 0;
      if (goes) model.erase(key);
      ASSERT_EQ(map.Count(key, -1), goes);
    }
  }
  ASSERT_EQ(map.size(), std::ssize(model));
  auto position = map.end();
  for (auto expected = model.rbegin(); expected != model.rend(); ++expected) {
    --position;
    ASSERT_EQ(position->key(), expected->first);
    ASSERT_EQ(position->number(), expected->second);
  }
  while (position != map.end()) position = map.Erase(position);
  EXPECT_TRUE(map.empty());
}

}  // namespace
}  // namespace moulin
