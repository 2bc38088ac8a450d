#include "operators/row_time.h"

#include <algorithm>

namespace moulin {

RowTime::RowTime(const ExprPtr& time, const OperatorSetup& setup) : context_(setup.context) {
  if (time) evaluator_.emplace(ExprList{time}, setup.eval);
}

Column RowTime::Of(const Batch& batch) {
  const Column times = evaluator_->Evaluate(batch)[0];
  for (int row = 0; times.may_have_nulls() && row < batch.rows; ++row) {
    if (times.IsNull(row))
      throw DataError("A row's time attribute is NULL. Filter such rows out, or give them a time.");
  }
  return times;
}

Column RowTime::DropLate(Batch& batch, std::optional<int> weight_column) {
  const Column times = Of(batch);
  const std::span<const int64_t> millis(times.values<int64_t>(), batch.rows);
  if (std::ranges::all_of(millis, [&](int64_t time) { return time > context_.watermark; }))
    return times;
  RowList kept;
  for (int row = 0; row < batch.rows; ++row) {
    if (millis[row] > context_.watermark) {
      kept.push_back(row);
    } else {
      context_.late_rows += weight_column ? batch.columns[*weight_column].At<int64_t>(row) : 1;
    }
  }
  batch = batch.Take(kept);
  return Take(times, kept);
}

}  // namespace moulin
