#include "base/environment.h"

#include <cstdio>

#include "base/error.h"

namespace moulin {

const Environment& Environment::System() {
  static MemoryBudget memory(MemoryBudget::DefaultLimitBytes());
  static const Environment environment{
      Clock::System(), Storage::System(), memory, Random::Unpredictable, [](std::string_view text) {
        if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() ||
            std::fflush(stdout) != 0) {
          throw UserError("Can't write to standard output.");
        }
      }};
  return environment;
}

}  // namespace moulin
