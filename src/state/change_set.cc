#include "state/change_set.h"

#include <algorithm>

#include "base/bytes.h"

namespace moulin {

struct ChangeSet::Record {
  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
  std::string_view value() const { return {key().data() + key_size, value_size}; }

  uint32_t key_size;
  uint32_t value_size;
  uint32_t sequence;
};

void ChangeSet::Reserve(size_t extra_changes) {
  index_.reserve(index_.size() + extra_changes);
  index_charge_.Set(static_cast<int64_t>(index_.capacity() * sizeof(Reference)));
}

void ChangeSet::Put(std::string_view key, std::string_view value) {
  auto* record = new (arena_.Allocate(sizeof(Record) + key.size() + value.size()))
      Record{static_cast<uint32_t>(key.size()), static_cast<uint32_t>(value.size()),
             static_cast<uint32_t>(index_.size())};
  std::ranges::copy(value, std::ranges::copy(key, reinterpret_cast<char*>(record + 1)).out);
  char prefix[16] = {};
  key.copy(prefix, sizeof prefix);
  if (index_.size() == index_.capacity()) Reserve(index_.size() / 2 + 16);
  index_.push_back(
      {{__builtin_bswap64(Load<uint64_t>(prefix)), __builtin_bswap64(Load<uint64_t>(prefix + 8))},
       record});
}

void ChangeSet::ForEachSorted(
    const std::function<void(std::string_view, std::string_view)>& visit) {
  std::ranges::sort(index_, [](const Reference& left, const Reference& right) {
    if (left.prefix[0] != right.prefix[0]) return left.prefix[0] < right.prefix[0];
    if (left.prefix[1] != right.prefix[1]) return left.prefix[1] < right.prefix[1];
    const int order = left.record->key().compare(right.record->key());
    return order != 0 ? order < 0 : left.record->sequence < right.record->sequence;
  });
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < index_.size(); ++i) {
    if (i + kAhead < index_.size()) __builtin_prefetch(index_[i + kAhead].record);
    const Record& record = *index_[i].record;
    if (i + 1 == index_.size() || index_[i + 1].record->key() != record.key())
      visit(record.key(), record.value());
  }
}

}  // namespace moulin
