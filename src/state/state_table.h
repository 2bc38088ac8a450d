#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "data/column.h"
#include "state/arena.h"
#include "state/ordered_map.h"

namespace moulin {

// Names a part of every entry of a table.
template <typename T>
struct StateField {
  uint32_t offset = 0;
};

// What each key of a table holds: plain values, which start as zero bytes, and ordered maps.
class StateLayout {
 public:
  // T is OrderedMap, or a trivially copyable type, whose bytes are then a stored format.
  template <typename T>
  StateField<T> Add() {
    static_assert(alignof(T) <= 8);
    if constexpr (std::is_same_v<T, OrderedMap>) {
      maps_.push_back(size_);
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      values_.emplace_back(size_, sizeof(T));
    }
    return {std::exchange(size_, size_ + (sizeof(T) + 7) / 8 * 8)};
  }

 private:
  friend class StateTable;
  uint32_t size_ = 0;
  std::vector<std::pair<uint32_t, uint32_t>> values_;  // offset and size
  std::vector<uint32_t> maps_;
};

// One key's state. It stays at one address until it is erased.
class StateEntry {
 public:
  template <typename T>
  T& operator[](StateField<T> field) {
    return *reinterpret_cast<T*>(fields() + field.offset);
  }
  // In the row encoding.
  std::string_view key() const {
    return {reinterpret_cast<const char*>(this) - key_size_, key_size_};
  }

 private:
  friend class StateTable;
  static constexpr uint32_t kNoTimer = UINT32_MAX;
  char* fields() { return reinterpret_cast<char*>(this + 1); }

  uint64_t hash_ = 0;
  uint32_t key_size_ = 0;
  uint32_t timer_position_ = kNoTimer;
  uint64_t visit_ = 0;  // the last call of Distinct that met it
};

using EntryList = std::vector<StateEntry*>;

// All of an operator's keyed state: a flat hash table of arena-packed entries, each with an
// optional timer. Operators resolve a batch's keys first, and then compute. The keys are those
// that the operator's input is distributed by.
class StateTable {
 public:
  StateTable(StateLayout layout, MemoryBudget& budget);
  StateTable(const StateTable&) = delete;
  StateTable& operator=(const StateTable&) = delete;

  int64_t size() const { return size_; }

  // The entry of each encoded key, added if it is new.
  EntryList Resolve(const Column& keys);
  StateEntry* Resolve(std::string_view key) { return Resolve(key, HashBytes(key)); }
  // As Resolve, but null for a new key.
  EntryList Find(const Column& keys) const;
  // Each of `entries` once, in order of first appearance, without nulls.
  EntryList Distinct(const EntryList& entries);
  EntryList All() const;
  void Erase(StateEntry* entry);
  // Returns the entry's fields to how they started.
  void Reset(StateEntry* entry);

  // Sets the entry's one timer; the other only ever makes it earlier.
  void SetTimer(StateEntry* entry, int64_t time);
  void SetTimerNoLaterThan(StateEntry* entry, int64_t time);
  // kMaxTime if there is none.
  int64_t NextTimer() const { return timers_.empty() ? kMaxTime : timers_[0].time; }
  // The entry whose timer is earliest, if that is at or before `time`. The timer is removed.
  StateEntry* PopDue(int64_t time);

  // The entries of each key group that has any.
  std::map<int, std::string> Snapshot() const;
  // Adds one key group's entries, from a table of the same layout.
  void Restore(std::string_view key_group_bytes);

 private:
  struct Slot {
    uint64_t hash = 0;
    StateEntry* entry = nullptr;
  };
  struct Timer {
    int64_t time;
    StateEntry* entry;
  };

  size_t HomeOf(uint64_t hash) const { return (hash * multiplier_) >> shift_; }
  size_t Probe(std::string_view key, uint64_t hash) const;
  std::vector<uint64_t> HashAndPrefetch(const Column& keys) const;
  StateEntry* Resolve(std::string_view key, uint64_t hash);
  void Rehash(size_t slot_count);
  size_t BlockSize(size_t key_size) const;
  void InitFields(StateEntry* entry);
  void DestroyFields(StateEntry* entry);
  void RemoveTimer(StateEntry* entry);
  void Sift(size_t position, Timer timer);

  StateLayout layout_;
  Arena arena_;
  std::pmr::vector<Slot> slots_{&arena_};    // linear probing, at most half full
  std::pmr::vector<Timer> timers_{&arena_};  // a binary heap
  uint64_t multiplier_ = 0;
  int shift_ = 0;
  int64_t size_ = 0;
  uint64_t visit_ = 0;
};

}  // namespace moulin
