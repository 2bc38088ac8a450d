#pragma once

#include <memory>

#include "data/column.h"

namespace parquet {
class RowGroupReader;
}  // namespace parquet

namespace moulin {

// Decodes one chunk of a top-level column straight into its final form, which Arrow's general
// reader reaches only by a conversion. Arrow still finds the pages, and decompresses them.
class FlatColumnReader {
 public:
  // Null unless the chunk is plain or has a dictionary, and its values are simply those of `type`.
  static std::unique_ptr<FlatColumnReader> Open(parquet::RowGroupReader& group, int leaf,
                                                const Type& type);
  virtual ~FlatColumnReader() = default;

  // A chunk that has fewer is a data error.
  virtual Column Read(int rows) = 0;
};

}  // namespace moulin
