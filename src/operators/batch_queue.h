#pragma once

#include <deque>
#include <optional>

#include "data/batch.h"

namespace moulin {

// Output that is made but not yet pulled. Long batches come out in slices.
class BatchQueue {
 public:
  explicit BatchQueue(int batch_rows) : batch_rows_(batch_rows) {}

  bool empty() const { return batches_.empty(); }

  void Push(const Batch& batch) {
    for (int begin = 0; begin < batch.rows; begin += batch_rows_) {
      batches_.push_back(batch.Slice(begin, std::min(batch_rows_, batch.rows - begin)));
    }
  }

  std::optional<Batch> Pop() {
    if (batches_.empty()) return std::nullopt;
    std::optional<Batch> batch = std::move(batches_.front());
    batches_.pop_front();
    return batch;
  }

 private:
  int batch_rows_;
  std::deque<Batch> batches_;
};

}  // namespace moulin
