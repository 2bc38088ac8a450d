#include "operators/expand.h"

#include <algorithm>

namespace moulin {
namespace {

class ExpandOperator final : public Operator {
 public:
  ExpandOperator(const ExpandSpec& spec, const OperatorSetup& setup)
      : spec_(spec),
        setup_(setup),
        evaluators_(spec.projections.size()),
        next_(evaluators_.size()),
        output_(setup.output) {}

  void Push(int /*input*/, Batch batch) override {
    input_ = std::move(batch);
    next_ = 0;
  }

  std::optional<Batch> Pull() override {
    for (; next_ < evaluators_.size() && output_.rows() < setup_.context.batch_rows; ++next_) {
      const ExprList& projection = spec_.projections[next_];
      // A long VALUES list needs no evaluator for each of its rows.
      if (input_.rows == 1 && std::ranges::all_of(projection, &Expr::IsLiteral)) {
        for (size_t i = 0; i < projection.size(); ++i)
          AppendValue(output_.column(i), projection[i]->value);
        output_.EndRow(input_.KindAt(0));
        continue;
      }
      if (!evaluators_[next_]) evaluators_[next_].emplace(projection, setup_.eval);
      output_.Append({input_.rows, evaluators_[next_]->Evaluate(input_), input_.kinds});
    }
    return output_.rows() > 0 ? std::optional(output_.Finish()) : std::nullopt;
  }

 private:
  const ExpandSpec spec_;
  const OperatorSetup setup_;
  std::vector<std::optional<Evaluator>> evaluators_;
  size_t next_;
  Batch input_;
  BatchBuilder output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const ExpandSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<ExpandOperator>(spec, setup);
}

}  // namespace moulin
