#include "state/state_table.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "data/row_codec.h"
#include "state/spill_space.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace moulin {
namespace {

class StateTableTest : public testing::Test {
 protected:
  // Each key's timer, which is also its plain field, and the keys of its map.
  using Model = std::map<std::string, std::pair<int64_t, std::set<std::string>>>;

  std::unique_ptr<StateTable> NewTable(KeyGroupRange key_groups = {}) {
    auto table = std::make_unique<StateTable>(layout_, budget_);
    table->Attach(space_, std::to_string(++tables_made_), key_groups);
    return table;
  }

  static void SpillIfNeeded(StateTable& table, const EntryList& held = {}) {
    if (table.ShouldSpill()) table.Spill(held);
  }

  StateSnapshot Store(StateTable& table) {
    PendingSnapshot pending = table.Snapshot();
    if (pending.upload)
      pending.snapshot.files = pending.upload(Storage::Local(), folder_ / "state");
    return pending.snapshot;
  }

  // One key in four is the same one, which is never erased.
  void ChangeAtRandom(StateTable& table, Model& model, Random& random) {
    const std::string key = std::to_string(random.Below(4) == 0 ? 0 : random.Below(2000));
    StateEntry* entry = table.Resolve(key);
    auto& [time, items] = model[key];
    ASSERT_EQ((*entry)[time_], time);
    ASSERT_EQ((*entry)[items_].size(), std::ssize(items));
    if (key != "0" && random.Below(3) == 0) {
      table.Erase(entry);
      model.erase(key);
      return;
    }
    (*entry)[time_] = time = static_cast<int64_t>(random.Below(500));
    table.SetTimer(entry, time);
    if (random.Below(8) == 0) SpillIfNeeded(table, {entry});
    const std::string item = std::to_string(random.Below(3000));
    const bool added = items.insert(item).second;
    if (!added) items.erase(item);
    ASSERT_TRUE((*entry)[items_].Count(item, added ? 1 : -1));
  }

  // Empties the table through its timers, which must come in order.
  void TakeAll(StateTable& table, Model& taken) {
    int64_t last_time = 0;
    do {
      SpillIfNeeded(table);
      while (StateEntry* entry = table.PopDue(kMaxTime)) {
        auto& [time, items] = taken[std::string(entry->key())];
        time = (*entry)[time_];
        EXPECT_GE(time, std::exchange(last_time, time));
        for (const OrderedMap::Item& item : (*entry)[items_]) items.emplace(item.key());
        table.Erase(entry);
      }
    } while (table.TakeInterruption());
    EXPECT_EQ(table.size(), 0);
  }

  void Fill(StateTable& table, int begin, int end) {
    for (int key = begin; key < end; ++key) {
      StateEntry* entry = table.Resolve(std::to_string(key));
      (*entry)[time_] = static_cast<int64_t>(Random(key).Next());
      table.SetTimer(entry, key);
      SpillIfNeeded(table);
    }
  }

  static int64_t BytesOf(const StateSnapshot& snapshot, const StateSnapshot& unless_in = {}) {
    int64_t bytes = 0;
    for (const StateFile& file : snapshot.files) {
      if (std::ranges::count(unless_in.files, file.stored_name, &StateFile::stored_name) == 0)
        bytes += file.size;
    }
    return bytes;
  }

  const TempFolder folder_;
  MemoryBudget budget_{1 << 30};
  SpillSpace space_{folder_ / "spill", budget_};
  StateLayout layout_;
  StateField<int64_t> time_ = layout_.Add<int64_t>();
  StateField<OrderedMap> items_ = layout_.Add<OrderedMap>();
  int tables_made_ = 0;
};

TEST_F(StateTableTest, EntriesAndTimersSurviveSpillsSnapshotsAndRescaling) {
  for (const int64_t limit_bytes : {1 << 30, 1 << 20, 100 << 10}) {
    budget_.set_limit_bytes(limit_bytes);
    const auto table = NewTable();
    Model model;
    Random random(limit_bytes);
    StateSnapshot snapshot;
    for (int step = 1; step <= 12'000; ++step) {
      ASSERT_NO_FATAL_FAILURE(ChangeAtRandom(*table, model, random));
      SpillIfNeeded(*table);
      if (step % 2000 == 0) snapshot = Store(*table);
    }
    Model restored;
    for (int subtask = 0; subtask < 3; ++subtask) {
      const auto part = NewTable(KeyGroupRange::Of(subtask, 3));
      part->Restore(snapshot, Storage::Local(), folder_ / "state");
      EXPECT_NEAR(part->size(), std::ssize(model) / 3.0, 100);
      TakeAll(*part, restored);
    }
    EXPECT_EQ(restored, model);
    Model kept;
    TakeAll(*table, kept);
    EXPECT_EQ(kept, model);
  }
}

TEST_F(StateTableTest, ASweepGivesEverySpilledEntryOnce) {
  budget_.set_limit_bytes(1 << 20);
  const auto table = NewTable();
  Fill(*table, 0, 20'000);
  std::multiset<std::string> keys;
  table->BeginSweep();
  do {
    SpillIfNeeded(*table);
    while (StateEntry* entry = table->NextInSweep()) keys.emplace(entry->key());
  } while (table->TakeInterruption());
  EXPECT_EQ(keys.size(), 20'000);
  EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), 20'000);
}

TEST_F(StateTableTest, OneKeyCanOutgrowMemory) {
  budget_.set_limit_bytes(2 << 20);
  const auto table = NewTable();
  StateEntry* entry = table->Resolve("hot");
  for (int row = 0; row < 100'000; ++row) {
    (*entry)[items_].Emplace(OrderedInt(row).view(), 1, std::string(100, 'x')).set_number(row);
    SpillIfNeeded(*table, {entry});
    ASSERT_LT(budget_.used_bytes(), 3 << 20);
  }
  int64_t expected = 0;
  for (const OrderedMap::Item& item : (*entry)[items_]) {
    ASSERT_EQ(item.number(), expected++);
    SpillIfNeeded(*table, {entry});
    ASSERT_LT(budget_.used_bytes(), 3 << 20);
  }
  EXPECT_EQ(expected, 100'000);
}

TEST_F(StateTableTest, ASnapshotStoresOnlyWhatHasChanged) {
  const auto table = NewTable();
  Fill(*table, 0, 100'000);
  const StateSnapshot first = Store(*table);
  Fill(*table, 500, 1500);
  EXPECT_LT(BytesOf(Store(*table), first), BytesOf(first) / 20);
}

TEST_F(StateTableTest, ErasedStateLeavesTheDisk) {
  budget_.set_limit_bytes(1 << 20);
  const auto table = NewTable();
  Fill(*table, 0, 50'000);
  const int64_t full_bytes = BytesOf(Store(*table));
  do {
    SpillIfNeeded(*table);
    while (StateEntry* entry = table->PopDue(49'500)) table->Erase(entry);
  } while (table->TakeInterruption());
  EXPECT_EQ(table->size(), 499);
  EXPECT_LT(BytesOf(Store(*table)), full_bytes / 10);
}

TEST_F(StateTableTest, ADamagedOrMissingFileIsNamed) {
  const auto table = NewTable();
  Fill(*table, 0, 20'000);
  const StateSnapshot snapshot = Store(*table);
  const std::string path = folder_ / ("state/" + snapshot.files[0].stored_name);
  std::string bytes = Storage::Local().ReadAll(path);
  bytes[bytes.size() / 2] ^= 1;
  Storage::Local().WriteAll(path, bytes);
  EXPECT_ERROR(NewTable()->Restore(snapshot, Storage::Local(), folder_ / "state"),
               path + "' is damaged");
  Storage::Local().Remove(path);
  EXPECT_ERROR(NewTable()->Restore(snapshot, Storage::Local(), folder_ / "state"), "is missing");
}

TEST_F(StateTableTest, MemoryIsChargedReusedAndGivenBack) {
  {
    StateTable table(layout_, budget_);
    const auto fill_and_empty = [&] {
      for (int i = 0; i < 1000; ++i) (*table.Resolve(std::to_string(i)))[items_].Count("x", 1);
      for (int i = 0; i < 1000; ++i) table.Erase(table.Resolve(std::to_string(i)));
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
