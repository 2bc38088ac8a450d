#pragma once

#include <functional>
#include <string_view>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/random.h"
#include "base/storage.h"

namespace moulin {

// The world outside a job. Code reaches it only through here, so a test can replace any of it.
// It outlives every job that uses it, and all its parts are thread-safe.
struct Environment {
  const Clock& clock;
  Storage& storage;
  MemoryBudget& memory;
  // Each call gives an independent generator.
  std::function<Random()> make_random;
  // Writes whole lines to the program's standard output.
  std::function<void(std::string_view)> print;

  // The real clock, disk, randomness and standard output, with the default memory limit.
  static const Environment& System();
};

}  // namespace moulin
