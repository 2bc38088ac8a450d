#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "data/batch.h"

namespace moulin {

// Output whose rows may each be due many times. The copies are made only as they are pulled.
class RepeatingQueue {
 public:
  explicit RepeatingQueue(int batch_rows) : batch_rows_(batch_rows) {}

  bool empty() const { return waiting_.empty(); }

  void Push(Batch batch, std::vector<int64_t> copies) {
    if (batch.rows > 0) waiting_.push_back({std::move(batch), std::move(copies)});
  }

  Batch Pop() {
    auto& [batch, copies, next_row] = waiting_.front();
    const bool as_it_is = next_row == 0 && std::ranges::count(copies, 1) == batch.rows;
    RowList rows;
    while (!as_it_is && next_row < batch.rows && std::ssize(rows) < batch_rows_) {
      const int64_t count = std::min(copies[next_row], batch_rows_ - std::ssize(rows));
      rows.insert(rows.end(), count, next_row);
      if ((copies[next_row] -= count) == 0) ++next_row;
    }
    Batch popped = as_it_is ? batch : batch.Take(rows);
    if (as_it_is || next_row == batch.rows) waiting_.pop_front();
    return popped;
  }

 private:
  struct Waiting {
    Batch batch;
    std::vector<int64_t> copies;
    int next_row = 0;
  };

  int batch_rows_;
  std::deque<Waiting> waiting_;
};

}  // namespace moulin
