#include "state/ordered_map.h"

#include <algorithm>
#include <cstring>

namespace moulin {
namespace {

constexpr size_t kLeafSlots = 128;

uint64_t PrefixOf(std::string_view key) {
  if (key.size() >= 8) return __builtin_bswap64(Load<uint64_t>(key.data()));
  uint64_t prefix = 0;
  for (size_t i = 0; i < key.size(); ++i) {
    prefix |= static_cast<uint64_t>(static_cast<uint8_t>(key[i])) << (56 - 8 * i);
  }
  return prefix;
}

}  // namespace

OrderedMap::Iterator OrderedMap::LowerBound(std::string_view key) const {
  const uint64_t prefix = PrefixOf(key);
  const auto is_before = [&](const Slot& slot) {
    return slot.prefix != prefix ? slot.prefix < prefix : slot.item->key() < key;
  };
  if (empty() || is_before(leaves_.back().back())) return end();
  const auto leaf = std::partition_point(leaves_.begin(), leaves_.end() - 1,
                                         [&](const Leaf& each) { return is_before(each.back()); });
  const auto slot = std::ranges::partition_point(*leaf, is_before);
  return {this, static_cast<size_t>(leaf - leaves_.begin()),
          static_cast<size_t>(slot - leaf->begin())};
}

OrderedMap::Iterator OrderedMap::Find(std::string_view key) const {
  const Iterator position = LowerBound(key);
  return position != end() && position->key() == key ? position : end();
}

OrderedMap::Item& OrderedMap::Emplace(std::string_view key, int numbers, std::string_view rest) {
  const Iterator position = LowerBound(key);
  if (position != end() && position->key() == key) return *position;
  const size_t value_size = 8 * numbers + rest.size();
  auto* item = new (arena().Allocate(sizeof(Item) + key.size() + value_size)) Item;
  item->key_size_ = key.size();
  item->value_size_ = value_size;
  char* value = std::copy_n(key.data(), key.size(), reinterpret_cast<char*>(item + 1));
  std::copy_n(rest.data(), rest.size(), std::fill_n(value, 8 * numbers, 0));
  Insert(position, {PrefixOf(key), item});
  return *item;
}

void OrderedMap::Insert(Iterator position, Slot slot) {
  const bool appends = position == end();
  ++size_;
  if (appends) {
    if (leaves_.empty() || leaves_.back().size() == kLeafSlots) leaves_.emplace_back();
    leaves_.back().push_back(slot);
    return;
  }
  if (leaves_[position.leaf_].size() == kLeafSlots) {
    constexpr size_t kHalf = kLeafSlots / 2;
    const auto upper = leaves_.emplace(leaves_.begin() + position.leaf_ + 1);
    Leaf& lower = leaves_[position.leaf_];
    upper->assign(lower.begin() + kHalf, lower.end());
    lower.resize(kHalf);
    if (position.slot_ > kHalf) position = {this, position.leaf_ + 1, position.slot_ - kHalf};
  }
  Leaf& leaf = leaves_[position.leaf_];
  leaf.insert(leaf.begin() + position.slot_, slot);
}

bool OrderedMap::Count(std::string_view key, int64_t delta) {
  if (delta > 0) {
    Item& item = Emplace(key, 1);
    item.set_number(item.number() + delta);
    return item.number() == delta;
  }
  const Iterator position = Find(key);
  if (position == end()) return false;
  position->set_number(position->number() + delta);
  if (position->number() > 0) return false;
  Erase(position);
  return true;
}

OrderedMap::Iterator OrderedMap::Erase(Iterator position) {
  arena().Free(&*position, position->size());
  --size_;
  Leaf& leaf = leaves_[position.leaf_];
  leaf.erase(leaf.begin() + position.slot_);
  if (leaf.empty()) {
    leaves_.erase(leaves_.begin() + position.leaf_);
    return position;
  }
  return position.slot_ < leaf.size() ? position : Iterator(this, position.leaf_ + 1, 0);
}

void OrderedMap::EraseBefore(Iterator position) {
  for (Iterator each = begin(); each != position; ++each) {
    arena().Free(&*each, each->size());
    --size_;
  }
  leaves_.erase(leaves_.begin(), leaves_.begin() + position.leaf_);
  if (position.slot_ > 0) leaves_[0].erase(leaves_[0].begin(), leaves_[0].begin() + position.slot_);
}

}  // namespace moulin
