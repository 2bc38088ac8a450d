#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <unordered_map>

#include "base/memory_budget.h"

namespace moulin {

// Packs small blocks into large chunks, reuses freed ones by size, and charges it all to the
// budget. Blocks are aligned to 8 bytes.
class Arena {
 public:
  explicit Arena(MemoryBudget& budget) : charge_(budget) {}

  char* Allocate(size_t size);
  // `size` is the one that was asked for.
  void Free(void* block, size_t size);
  // Frees every block at once. Only this, or destruction, gives chunks back.
  void Release();

  int64_t live_bytes() const { return live_bytes_; }
  int64_t reserved_bytes() const { return charge_.bytes(); }

 private:
  static constexpr size_t kGrain = 8;
  static constexpr size_t kLargestPacked = 4096;
  static constexpr size_t kFirstChunk = 4 * kLargestPacked;

  char* AllocateAlone(size_t size);

  MemoryCharge charge_;
  std::unordered_map<void*, std::unique_ptr<char[]>> owned_;
  // The head of each size's free list, which runs through the freed blocks themselves.
  std::array<char*, kLargestPacked / kGrain + 1> free_lists_{};
  char* chunk_ = nullptr;
  size_t chunk_left_ = 0;
  size_t next_chunk_size_ = kFirstChunk;
  int64_t live_bytes_ = 0;
};

}  // namespace moulin
