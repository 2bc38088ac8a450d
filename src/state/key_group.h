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

struct KeyGroupRange {
  static constexpr KeyGroupRange Of(int subtask, int parallelism) {
    const auto first_of = [&](int owner) {
      return (owner * kKeyGroups + parallelism - 1) / parallelism;
    };
    return {first_of(subtask), first_of(subtask + 1)};
  }
  constexpr bool Contains(int key_group) const { return begin <= key_group && key_group < end; }
  constexpr bool Overlaps(KeyGroupRange other) const {
    return begin < other.end && other.begin < end;
  }

  int begin = 0;
  int end = kKeyGroups;
};

}  // namespace moulin
