#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "state/arena.h"

namespace moulin {

// The many values of one state key: byte strings, in the order of their own keys. It is a list of
// sorted leaves, so appending is constant time and a search reads little but the leaves.
class OrderedMap {
 public:
  // Stays at one address until it is erased.
  class Item {
   public:
    std::string_view key() const { return {bytes(), key_size_}; }
    std::string_view value() const { return {bytes() + key_size_, value_size_}; }
    char* mutable_value() { return reinterpret_cast<char*>(this + 1) + key_size_; }

    // The value's leading 8-byte numbers.
    int64_t number(int index = 0) const { return Load<int64_t>(value().data() + 8 * index); }
    void set_number(int64_t number, int index = 0) { Store(mutable_value() + 8 * index, number); }

   private:
    friend class OrderedMap;
    const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }
    size_t size() const { return sizeof(Item) + key_size_ + value_size_; }
    uint32_t key_size_;
    uint32_t value_size_;
  };

  // Holds until the map next changes.
  class Iterator {
   public:
    Iterator() = default;
    Item& operator*() const { return *map_->leaves_[leaf_][slot_].item; }
    Item* operator->() const { return &**this; }
    Iterator& operator++();
    Iterator& operator--();
    bool operator==(const Iterator&) const = default;

   private:
    friend class OrderedMap;
    Iterator(const OrderedMap* map, size_t leaf, size_t slot)
        : map_(map), leaf_(leaf), slot_(slot) {}
    const OrderedMap* map_ = nullptr;
    size_t leaf_ = 0;
    size_t slot_ = 0;
  };

  explicit OrderedMap(Arena& arena) : leaves_(&arena) {}
  OrderedMap(const OrderedMap&) = delete;
  OrderedMap& operator=(const OrderedMap&) = delete;
  ~OrderedMap() { Clear(); }

  bool empty() const { return size_ == 0; }
  int64_t size() const { return size_; }
  Iterator begin() const { return {this, 0, 0}; }
  Iterator end() const { return {this, leaves_.size(), 0}; }
  Item& front() const { return *leaves_.front().front().item; }
  Item& back() const { return *leaves_.back().back().item; }

  // The first item whose key is not less than `key`.
  Iterator LowerBound(std::string_view key) const;
  Iterator Find(std::string_view key) const;
  // The item with this key. If there is none, adds one whose value is `numbers` zeros of 8 bytes,
  // then `rest`.
  Item& Emplace(std::string_view key, int numbers, std::string_view rest = {});
  // Treats the map as a multiset whose counts lead the values: adds `delta` to the key's count,
  // erasing it at zero. Returns whether the key came or went. An absent key can't go below zero.
  bool Count(std::string_view key, int64_t delta);

  // Returns the position after the erased items.
  Iterator Erase(Iterator position);
  void EraseBefore(Iterator position);
  void Clear() { EraseBefore(end()); }

 private:
  struct Slot {
    uint64_t prefix;  // the key's first bytes, which settle most comparisons
    Item* item;
  };
  using Leaf = std::pmr::vector<Slot>;

  Arena& arena() const { return *static_cast<Arena*>(leaves_.get_allocator().resource()); }
  void Insert(Iterator position, Slot slot);

  std::pmr::vector<Leaf> leaves_;  // none is empty
  int64_t size_ = 0;
};

inline OrderedMap::Iterator& OrderedMap::Iterator::operator++() {
  if (++slot_ == map_->leaves_[leaf_].size()) *this = {map_, leaf_ + 1, 0};
  return *this;
}

inline OrderedMap::Iterator& OrderedMap::Iterator::operator--() {
  if (slot_ == 0) slot_ = map_->leaves_[--leaf_].size();
  --slot_;
  return *this;
}

}  // namespace moulin
