#pragma once

#include <cstdint>

#include "formats/format.h"
#include "runtime/source.h"

namespace moulin {

struct FileSplit {
  static FileSplit Decode(const Split& split);
  Split Encode() const;

  FileSlice slice;
  // As they were when the file was found.
  int64_t file_bytes = 0;
  int64_t modified_millis = 0;
};

}  // namespace moulin
