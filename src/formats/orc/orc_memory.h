#pragma once

#include <malloc.h>

#include <cstdint>
#include <cstdlib>
#include <new>
#include <orc/MemoryPool.hh>

#include "base/error.h"

namespace moulin {

// Counts what one reader or writer takes, and refuses the sizes that only a damaged file asks for.
class OrcMemory final : public orc::MemoryPool {
 public:
  int64_t used_bytes() const { return used_bytes_; }

  char* malloc(uint64_t size) override {
    if (size > INT32_MAX) throw DataError("One part of the ORC file would take over 2 GB.");
    auto* bytes = static_cast<char*>(std::malloc(size));
    if (bytes == nullptr) throw std::bad_alloc();
    used_bytes_ += static_cast<int64_t>(malloc_usable_size(bytes));
    return bytes;
  }
  void free(char* bytes) override {
    used_bytes_ -= static_cast<int64_t>(malloc_usable_size(bytes));
    std::free(bytes);
  }

 private:
  int64_t used_bytes_ = 0;
};

}  // namespace moulin
