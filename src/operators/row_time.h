#pragma once

#include <optional>

#include "operators/operator_setup.h"

namespace moulin {

// Computes a time for each row, in the watermark's milliseconds.
class RowTime {
 public:
  // `time` may be null, for an operator that works without one.
  RowTime(const ExprPtr& time, const OperatorSetup& setup);

  explicit operator bool() const { return evaluator_.has_value(); }

  // A NULL is a data error.
  Column Of(const Batch& batch);
  // As Of, after taking out of `batch` the rows at or behind the watermark. They are counted as
  // late, each as many times as `weight_column` says, if there is one.
  Column DropLate(Batch& batch, std::optional<int> weight_column = std::nullopt);

 private:
  OperatorContext& context_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace moulin
