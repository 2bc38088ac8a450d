#include "state/state_table.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "state/key_group.h"

namespace moulin {
namespace {

class StateTableTest : public testing::Test {
 protected:
  MemoryBudget budget_{1 << 30};
  StateLayout layout_;
  StateField<int64_t> time_ = layout_.Add<int64_t>();
  StateField<OrderedMap> items_ = layout_.Add<OrderedMap>();
};

TEST_F(StateTableTest, EntriesAndTimersSurviveErasureAndRescaling) {
  StateTable table(layout_, budget_);
  std::map<std::string, int64_t> model;
  Random random(1);
  for (int step = 0; step < 20'000; ++step) {
    const std::string key = std::to_string(random.Below(2000));
    StateEntry* entry = table.Resolve(key);
    ASSERT_EQ((*entry)[time_], model[key]);
    if (random.Below(3) == 0) {
      table.Erase(entry);
      model.erase(key);
      continue;
    }
    (*entry)[time_] = model[key] = static_cast<int64_t>(random.Below(500));
    (*entry)[items_].Emplace(key, 0, "value");
    table.SetTimer(entry, model[key]);
  }

  std::map<std::string, int64_t> restored;
  for (int subtask = 0; subtask < 3; ++subtask) {
    StateTable part(layout_, budget_);
    for (const auto& [group, bytes] : table.Snapshot()) {
      if (OwnerOf(group, 3) == subtask) part.Restore(bytes);
    }
    for (int64_t time = 0; time < 500; ++time) {
      while (StateEntry* entry = part.PopDue(time)) {
        EXPECT_EQ((*entry)[time_], time);
        EXPECT_EQ((*entry)[items_].front().value(), "value");
        EXPECT_EQ(OwnerOf(KeyGroupOf(HashBytes(entry->key())), 3), subtask);
        restored[std::string(entry->key())] = time;
      }
    }
  }
  EXPECT_EQ(restored, model);
}

TEST_F(StateTableTest, MemoryIsChargedReusedAndGivenBack) {
  {
    StateTable table(layout_, budget_);
    const auto fill_and_empty = [&] {
      for (int i = 0; i < 1000; ++i) (*table.Resolve(std::to_string(i)))[items_].Count("x", 1);
      for (StateEntry* entry : table.All()) table.Erase(entry);
      return budget_.used_bytes();
    };
    const int64_t first = fill_and_empty();
    EXPECT_GT(first, 100'000);
    EXPECT_EQ(fill_and_empty(), first);
  }
  EXPECT_EQ(budget_.used_bytes(), 0);
}

}  // namespace
}  // namespace moulin
