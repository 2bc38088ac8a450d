#include "base/random.h"

#include <fmt/format.h>

#include <random>

namespace moulin {

Random Random::Unpredictable() {
  std::random_device device("/dev/urandom");
  return Random(static_cast<uint64_t>(device()) << 32 | device());
}

std::string Random::Uuid() {
  const uint64_t high = (Next() & ~0xF000ULL) | 0x4000;
  const uint64_t low = (Next() >> 2) | (1ULL << 63);
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xFFFF,
                     high & 0xFFFF, low >> 48, low & 0xFFFF'FFFF'FFFF);
}

}  // namespace moulin
