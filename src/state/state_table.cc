#include "state/state_table.h"

#include <algorithm>
#include <bit>

#include "base/random.h"
#include "state/key_group.h"

namespace moulin {
namespace {

// An entry's block is its key, padded in front to 8 bytes, then its header, then its fields.
size_t Padded(size_t key_size) { return (key_size + 7) / 8 * 8; }

}  // namespace

StateTable::StateTable(StateLayout layout, MemoryBudget& budget)
    : layout_(std::move(layout)), arena_(budget) {
  Rehash(16);
}

size_t StateTable::BlockSize(size_t key_size) const {
  return Padded(key_size) + sizeof(StateEntry) + layout_.size_;
}

void StateTable::Rehash(size_t slot_count) {
  const std::pmr::vector<Slot> old = std::move(slots_);
  slots_.assign(slot_count, {});
  // Each size scatters differently. Otherwise, filling a small table in the order of a larger one
  // would pile all keys into one run.
  multiplier_ = Random(slot_count).Next() | 1;
  shift_ = 64 - std::countr_zero(slot_count);
  for (const Slot& slot : old) {
    if (slot.entry == nullptr) continue;
    size_t index = HomeOf(slot.hash);
    while (slots_[index].entry != nullptr) index = (index + 1) & (slot_count - 1);
    slots_[index] = slot;
  }
}

// The slot that holds `key`, or else the empty one where it belongs.
inline size_t StateTable::Probe(std::string_view key, uint64_t hash) const {
  size_t index = HomeOf(hash);
  while (slots_[index].entry != nullptr &&
         (slots_[index].hash != hash || slots_[index].entry->key() != key)) {
    index = (index + 1) & (slots_.size() - 1);
  }
  return index;
}

std::vector<uint64_t> StateTable::HashAndPrefetch(const Column& keys) const {
  std::vector<uint64_t> hashes(keys.size());
  for (int row = 0; row < keys.size(); ++row) {
    hashes[row] = HashBytes(keys.BytesAt(row));
    __builtin_prefetch(&slots_[HomeOf(hashes[row])]);
  }
  for (const uint64_t hash : hashes) __builtin_prefetch(slots_[HomeOf(hash)].entry);
  return hashes;
}

StateEntry* StateTable::Resolve(std::string_view key, uint64_t hash) {
  Slot& slot = slots_[Probe(key, hash)];
  if (slot.entry != nullptr) return slot.entry;
  char* header = arena_.Allocate(BlockSize(key.size())) + Padded(key.size());
  std::copy_n(key.data(), key.size(), header - key.size());
  auto* entry = new (header) StateEntry;
  entry->hash_ = hash;
  entry->key_size_ = key.size();
  InitFields(entry);
  slot = {hash, entry};
  if (++size_ * 2 > std::ssize(slots_)) Rehash(slots_.size() * 2);
  return entry;
}

EntryList StateTable::Resolve(const Column& keys) {
  const std::vector<uint64_t> hashes = HashAndPrefetch(keys);
  EntryList entries(keys.size());
  for (int row = 0; row < keys.size(); ++row)
    entries[row] = Resolve(keys.BytesAt(row), hashes[row]);
  return entries;
}

EntryList StateTable::Find(const Column& keys) const {
  const std::vector<uint64_t> hashes = HashAndPrefetch(keys);
  EntryList entries(keys.size());
  for (int row = 0; row < keys.size(); ++row) {
    entries[row] = slots_[Probe(keys.BytesAt(row), hashes[row])].entry;
  }
  return entries;
}

EntryList StateTable::Distinct(const EntryList& entries) {
  ++visit_;
  EntryList distinct;
  for (StateEntry* entry : entries) {
    if (entry != nullptr && std::exchange(entry->visit_, visit_) != visit_)
      distinct.push_back(entry);
  }
  return distinct;
}

EntryList StateTable::All() const {
  EntryList entries;
  entries.reserve(size_);
  for (const Slot& slot : slots_) {
    if (slot.entry != nullptr) entries.push_back(slot.entry);
  }
  return entries;
}

void StateTable::InitFields(StateEntry* entry) {
  std::fill_n(entry->fields(), layout_.size_, 0);
  for (const uint32_t offset : layout_.maps_) new (entry->fields() + offset) OrderedMap(arena_);
}

void StateTable::DestroyFields(StateEntry* entry) {
  for (const uint32_t offset : layout_.maps_)
    std::destroy_at(&(*entry)[StateField<OrderedMap>{offset}]);
}

void StateTable::Reset(StateEntry* entry) {
  DestroyFields(entry);
  InitFields(entry);
}

void StateTable::Erase(StateEntry* entry) {
  const size_t mask = slots_.size() - 1;
  size_t hole = HomeOf(entry->hash_);
  while (slots_[hole].entry != entry) hole = (hole + 1) & mask;
  // Moves back each later slot of the run that may stand in the hole, so there are no tombstones.
  for (size_t next = (hole + 1) & mask; slots_[next].entry != nullptr; next = (next + 1) & mask) {
    if (((next - HomeOf(slots_[next].hash)) & mask) < ((next - hole) & mask)) continue;
    slots_[hole] = slots_[next];
    hole = next;
  }
  slots_[hole] = {};
  --size_;
  RemoveTimer(entry);
  DestroyFields(entry);
  arena_.Free(reinterpret_cast<char*>(entry) - Padded(entry->key_size_),
              BlockSize(entry->key_size_));
}

// Puts `timer` in the heap's hole at `position`, moving the hole up or down until it fits.
void StateTable::Sift(size_t position, Timer timer) {
  const auto move_hole_to = [&](size_t from) {
    timers_[position] = timers_[from];
    timers_[position].entry->timer_position_ = position;
    position = from;
  };
  while (position > 0 && timers_[(position - 1) / 2].time > timer.time)
    move_hole_to((position - 1) / 2);
  for (size_t child = 0; (child = 2 * position + 1) < timers_.size();) {
    if (child + 1 < timers_.size() && timers_[child + 1].time < timers_[child].time) ++child;
    if (timers_[child].time >= timer.time) break;
    move_hole_to(child);
  }
  timers_[position] = timer;
  timer.entry->timer_position_ = position;
}

void StateTable::SetTimer(StateEntry* entry, int64_t time) {
  if (entry->timer_position_ == StateEntry::kNoTimer) {
    entry->timer_position_ = timers_.size();
    timers_.emplace_back();
  }
  Sift(entry->timer_position_, {time, entry});
}

void StateTable::SetTimerNoLaterThan(StateEntry* entry, int64_t time) {
  if (entry->timer_position_ == StateEntry::kNoTimer ||
      timers_[entry->timer_position_].time > time) {
    SetTimer(entry, time);
  }
}

void StateTable::RemoveTimer(StateEntry* entry) {
  const uint32_t position = std::exchange(entry->timer_position_, StateEntry::kNoTimer);
  if (position == StateEntry::kNoTimer) return;
  const Timer last = timers_.back();
  timers_.pop_back();
  if (position < timers_.size()) Sift(position, last);
}

StateEntry* StateTable::PopDue(int64_t time) {
  if (timers_.empty() || timers_[0].time > time) return nullptr;
  StateEntry* entry = timers_[0].entry;
  RemoveTimer(entry);
  return entry;
}

std::map<int, std::string> StateTable::Snapshot() const {
  std::vector<ByteWriter> groups(kKeyGroups);
  for (StateEntry* entry : All()) {
    ByteWriter& out = groups[KeyGroupOf(entry->hash_)];
    const bool has_timer = entry->timer_position_ != StateEntry::kNoTimer;
    out.Bytes(entry->key()).Int(has_timer ? 1 : 0);
    if (has_timer) out.Int(timers_[entry->timer_position_].time);
    for (const auto& [offset, size] : layout_.values_) out.Raw({entry->fields() + offset, size});
    for (const uint32_t offset : layout_.maps_) {
      const OrderedMap& map = (*entry)[StateField<OrderedMap>{offset}];
      out.Int(map.size());
      for (const OrderedMap::Item& item : map) out.Bytes(item.key()).Bytes(item.value());
    }
  }
  std::map<int, std::string> snapshot;
  for (int group = 0; group < kKeyGroups; ++group) {
    if (!groups[group].empty()) snapshot[group] = groups[group].Finish();
  }
  return snapshot;
}

void StateTable::Restore(std::string_view key_group_bytes) {
  for (ByteReader in(key_group_bytes); !in.AtEnd();) {
    StateEntry* entry = Resolve(in.Bytes());
    if (in.Int() != 0) SetTimer(entry, in.Int());
    for (const auto& [offset, size] : layout_.values_)
      in.Raw(size).copy(entry->fields() + offset, size);
    for (const uint32_t offset : layout_.maps_) {
      for (int64_t left = in.Int(); left > 0; --left) {
        const std::string_view key = in.Bytes();
        (*entry)[StateField<OrderedMap>{offset}].Emplace(key, 0, in.Bytes());
      }
    }
  }
}

}  // namespace moulin
