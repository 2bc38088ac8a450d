#pragma once

#include <cstdint>
#include <string>

#include "data/batch.h"
#include "state/spill_space.h"

namespace moulin {

// Compressed batches in one file of a spill space, which is made for the first and removed on
// destruction. It holds no descriptor between calls, so a job can have any number of them. Reads
// may overlap.
class BatchFile {
 public:
  struct Extent {
    int64_t offset = 0;
    int32_t stored_bytes = 0;
    int32_t plain_bytes = 0;
    uint64_t checksum = 0;
  };

  explicit BatchFile(SpillSpace& space) : space_(space) {}
  BatchFile(const BatchFile&) = delete;
  BatchFile& operator=(const BatchFile&) = delete;
  ~BatchFile();

  Extent Append(const Batch& batch);
  Batch Read(const Extent& extent) const;

 private:
  SpillSpace& space_;
  std::string path_;
  int64_t size_ = 0;
};

}  // namespace moulin
