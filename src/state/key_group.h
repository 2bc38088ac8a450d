#pragma once

#include <cstdint>

namespace moulin {

// Keys hash to key groups, and each subtask owns a range of them, so state can be dealt out again
// at another parallelism. The count and the mapping from hashes are part of the stored format.
inline constexpr int kKeyGroups = 1024;

// `hash` is HashBytes of the key's row encoding.
constexpr int KeyGroupOf(uint64_t hash) { return static_cast<int>(hash % kKeyGroups); }
constexpr int OwnerOf(int key_group, int parallelism) {
  return key_group * parallelism / kKeyGroups;
}

}  // namespace moulin
