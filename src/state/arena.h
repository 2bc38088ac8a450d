#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "base/memory_budget.h"

namespace moulin {

// Packs small blocks into large chunks, reuses freed ones by size, and charges it all to the
// budget. Everything goes back at once when it is destroyed. Blocks are aligned to 8 bytes.
class Arena final : public std::pmr::memory_resource {
 public:
  explicit Arena(MemoryBudget& budget) : charge_(budget) {}

  char* Allocate(size_t size);
  // `size` is the one that was asked for.
  void Free(void* block, size_t size);

 private:
  static constexpr size_t kGrain = 16;
  static constexpr size_t kLargestPacked = 4096;

  void* do_allocate(size_t size, size_t /*alignment*/) override { return Allocate(size); }
  void do_deallocate(void* block, size_t size, size_t /*alignment*/) override { Free(block, size); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  char* AllocateAlone(size_t size);

  MemoryCharge charge_;
  std::unordered_map<void*, std::unique_ptr<char[]>> owned_;
  // The head of each size's free list, which runs through the freed blocks themselves.
  std::array<char*, kLargestPacked / kGrain + 1> free_lists_{};
  char* chunk_ = nullptr;
  size_t chunk_left_ = 0;
  size_t next_chunk_size_ = 4 * kLargestPacked;
};

}  // namespace moulin
