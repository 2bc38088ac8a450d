#include "operators/constraints.h"

namespace moulin {
namespace {

class ConstraintsOperator final : public Operator {
 public:
  ConstraintsOperator(const ConstraintsSpec& spec, const OperatorSetup& setup)
      : messages_(spec.messages), violations_(spec.violations, setup.eval) {}

  void Push(int /*input*/, Batch batch) override {
    const std::vector<Column> violated = violations_.Evaluate(batch);
    for (size_t i = 0; i < violated.size(); ++i) {
      if (!TrueRows(violated[i]).empty()) throw DataError("{}", messages_[i]);
    }
    output_ = std::move(batch);
  }

  std::optional<Batch> Pull() override { return std::exchange(output_, std::nullopt); }

 private:
  std::vector<std::string> messages_;
  Evaluator violations_;
  std::optional<Batch> output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const ConstraintsSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<ConstraintsOperator>(spec, setup);
}

}  // namespace moulin
