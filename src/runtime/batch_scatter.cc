#include "runtime/batch_scatter.h"

#include <algorithm>

namespace moulin {

void BatchScatter::Add(const Batch& batch, std::span<const int> part_of_row) {
  while (partial_.size() < rows_by_part_.size()) partial_.push_back(BatchBuilder::Like(batch));
  for (int row = 0; row < batch.rows; ++row) rows_by_part_[part_of_row[row]].push_back(row);
  int64_t held_rows = 0;
  for (int part = 0; part < std::ssize(partial_); ++part) {
    if (!rows_by_part_[part].empty()) partial_[part].Append(batch, rows_by_part_[part]);
    rows_by_part_[part].clear();
    if (partial_[part].rows() * 4 >= batch_rows_ * 3) send_(part, partial_[part].Finish());
    held_rows += partial_[part].rows();
  }
  charge_.Set(held_rows * batch.ByteSize() / std::max(batch.rows, 1));
  if (charge_.bytes() > memory_.limit_bytes() / (memory_.Exceeded() ? 1024 : 32)) Flush();
}

void BatchScatter::Flush() {
  for (int part = 0; part < std::ssize(partial_); ++part) {
    if (partial_[part].rows() > 0) send_(part, partial_[part].Finish());
  }
  charge_.Set(0);
}

}  // namespace moulin
