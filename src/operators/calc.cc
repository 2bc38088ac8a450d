#include "operators/calc.h"

#include "expr/rewrite.h"

namespace moulin {
namespace {

class CalcOperator final : public Operator {
 public:
  CalcOperator(const CalcSpec& spec, const OperatorSetup& setup)
      : projected_columns_(ColumnsOf(spec.projection)), projection_(spec.projection, setup.eval) {
    if (spec.condition) condition_.emplace(ExprList{spec.condition}, setup.eval);
  }

  void Push(int /*input*/, Batch batch) override {
    if (condition_) batch = Filter(batch);
    if (batch.rows > 0) output_ = Batch{batch.rows, projection_.Evaluate(batch), batch.kinds};
  }

  std::optional<Batch> Pull() override { return std::exchange(output_, std::nullopt); }

 private:
  // Copies only the columns that the projection reads.
  Batch Filter(const Batch& batch) {
    const RowList kept = TrueRows(condition_->Evaluate(batch)[0]);
    if (std::ssize(kept) == batch.rows) return batch;
    Batch filtered = batch.Select({}).Take(kept);
    filtered.columns.resize(batch.columns.size());
    for (const int column : projected_columns_)
      filtered.columns[column] = Take(batch.columns[column], kept);
    return filtered;
  }

  ColumnSet projected_columns_;
  std::optional<Evaluator> condition_;
  Evaluator projection_;
  std::optional<Batch> output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const CalcSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<CalcOperator>(spec, setup);
}

}  // namespace moulin
