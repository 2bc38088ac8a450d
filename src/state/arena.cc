#include "state/arena.h"

#include <algorithm>

#include "base/bytes.h"

namespace moulin {

char* Arena::AllocateAlone(size_t size) {
  auto block = std::make_unique_for_overwrite<char[]>(size);
  char* start = block.get();
  owned_.emplace(start, std::move(block));
  charge_.Add(static_cast<int64_t>(size));
  return start;
}

char* Arena::Allocate(size_t size) {
  live_bytes_ += static_cast<int64_t>(size);
  if (size > kLargestPacked) return AllocateAlone(size);
  const size_t grains = (std::max<size_t>(size, 1) + kGrain - 1) / kGrain;
  if (char* reused = free_lists_[grains]) {
    free_lists_[grains] = Load<char*>(reused);
    return reused;
  }
  if (grains * kGrain > chunk_left_) {
    constexpr size_t kLargestChunk = 1 << 20;
    chunk_ = AllocateAlone(next_chunk_size_);
    chunk_left_ = next_chunk_size_;
    next_chunk_size_ = std::min(next_chunk_size_ * 2, kLargestChunk);
  }
  char* block = chunk_;
  chunk_ += grains * kGrain;
  chunk_left_ -= grains * kGrain;
  return block;
}

void Arena::Free(void* block, size_t size) {
  live_bytes_ -= static_cast<int64_t>(size);
  if (size > kLargestPacked) {
    owned_.erase(block);
    charge_.Add(-static_cast<int64_t>(size));
    return;
  }
  char*& head = free_lists_[(std::max<size_t>(size, 1) + kGrain - 1) / kGrain];
  Store(block, head);
  head = static_cast<char*>(block);
}

void Arena::Release() {
  owned_.clear();
  free_lists_ = {};
  chunk_left_ = 0;
  next_chunk_size_ = kFirstChunk;
  live_bytes_ = 0;
  charge_.Set(0);
}

}  // namespace moulin
