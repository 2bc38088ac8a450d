#pragma once

#include <cstdint>
#include <string>

namespace moulin {

// A small, fast generator (SplitMix64). Not for secrets.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  // Seeded by the operating system.
  static Random Unpredictable();

  uint64_t Next() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }
  // Uniform in [0, bound).
  uint64_t Below(uint64_t bound) {
    return static_cast<uint64_t>((static_cast<unsigned __int128>(Next()) * bound) >> 64);
  }
  // Uniform in [0, 1).
  double Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }
  // A version 4 UUID in its usual text form.
  std::string Uuid();

 private:
  uint64_t state_;
};

}  // namespace moulin
