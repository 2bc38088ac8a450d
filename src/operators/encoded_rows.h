#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/batch.h"

namespace moulin {

// Rows copied out of state, which may then change, on their way to becoming a batch.
class EncodedRows {
 public:
  int size() const { return static_cast<int>(starts_.size()); }

  void Add(std::string_view row, RowKind kind = RowKind::kInsert) {
    starts_.push_back(bytes_.size());
    bytes_ += row;
    kinds_.push_back(kind);
  }

  // Leaves this empty.
  Batch Decode(std::span<const Type> types);

 private:
  std::string bytes_;
  std::vector<size_t> starts_;
  std::vector<RowKind> kinds_;
};

// The row encoding of some of a batch's columns.
Column EncodeKeys(const Batch& batch, const std::vector<int>& columns);

}  // namespace moulin
