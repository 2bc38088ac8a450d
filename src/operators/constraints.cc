#include "operators/constraints.h"

#include <algorithm>

#include "expr/row_text.h"
#include "runtime/rejected_records.h"

namespace moulin {
namespace {

class ConstraintsOperator final : public Operator {
 public:
  ConstraintsOperator(const ConstraintsSpec& spec, const OperatorSetup& setup)
      : setup_(setup), messages_(spec.messages), violations_(spec.violations, setup.eval) {}

  void Push(int /*input*/, Batch batch) override {
    const std::vector<Column> violated = violations_.Evaluate(batch);
    for (size_t i = 0; i < violated.size(); ++i) {
      if (TrueRows(violated[i]).empty()) continue;
      if (setup_.context.rejected == nullptr) throw DataError("{}", messages_[i]);
      batch = Reject(batch, violated);
      break;
    }
    output_ = std::move(batch);
  }

  std::optional<Batch> Pull() override { return std::exchange(output_, std::nullopt); }

 private:
  // Gives the other rows.
  Batch Reject(const Batch& batch, const std::vector<Column>& violated) const {
    const Column texts = DisplayRows(batch, setup_.inputs[0], setup_.eval);
    RowList kept;
    for (int row = 0; row < batch.rows; ++row) {
      const auto broken =
          std::ranges::find_if(violated, [&](const Column& each) { return each.IsTrue(row); });
      if (broken == violated.end()) {
        kept.push_back(row);
      } else {
        setup_.context.rejected->Add(
            {.reason = messages_[broken - violated.begin()], .value = texts.BytesAt(row)});
      }
    }
    return batch.Take(kept);
  }

  const OperatorSetup setup_;
  std::vector<std::string> messages_;
  Evaluator violations_;
  std::optional<Batch> output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const ConstraintsSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<ConstraintsOperator>(spec, setup);
}

}  // namespace moulin
