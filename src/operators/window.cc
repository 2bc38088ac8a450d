#include "operators/window.h"

#include "data/calendar.h"

namespace moulin {
namespace {

class WindowOperator final : public Operator {
 public:
  WindowOperator(const WindowSpec& spec, const OperatorSetup& setup)
      : spec_(spec), batch_rows_(setup.context.batch_rows), time_({spec.time}, setup.eval) {}

  void Push(int /*input*/, Batch batch) override {
    times_ = time_.Evaluate(batch)[0];
    input_ = std::move(batch);
    row_ = 0;
  }

  std::optional<Batch> Pull() override {
    if (row_ == input_.rows) return std::nullopt;
    RowList rows;
    while (row_ < input_.rows && std::ssize(rows) < batch_rows_) {
      const int64_t time = times_.At<int64_t>(row_);
      const int64_t step_start = FloorTo(time, spec_.step_millis);
      // Counts from the latest hopping window that holds the row, or the shortest cumulating one.
      const int64_t shift = window_ * spec_.step_millis;
      const int64_t start = spec_.cumulate ? FloorTo(time, spec_.size_millis) : step_start - shift;
      const int64_t end =
          spec_.cumulate ? step_start + spec_.step_millis + shift : start + spec_.size_millis;
      const bool holds = !times_.IsNull(row_) && end > time && end - start <= spec_.size_millis;
      if (holds) {
        rows.push_back(row_);
        starts_.Append(start);
        ends_.Append(end);
      }
      const bool more = holds && spec_.step_millis < spec_.size_millis;
      window_ = more ? window_ + 1 : 0;
      row_ += more ? 0 : 1;
    }
    const bool each_once =
        std::ssize(rows) == input_.rows && spec_.step_millis >= spec_.size_millis;
    Batch output = each_once ? input_ : input_.Take(rows);
    output.columns.push_back(starts_.Finish());
    output.columns.push_back(ends_.Finish());
    return output;
  }

 private:
  int64_t FloorTo(int64_t time, int64_t unit) const {
    return time - FloorMod(time - spec_.offset_millis, unit);
  }

  const WindowSpec spec_;
  const int batch_rows_;
  Evaluator time_;
  Batch input_;
  Column times_;
  int row_ = 0;
  int64_t window_ = 0;
  ColumnBuilder starts_{Type::Timestamp(3)};
  ColumnBuilder ends_{Type::Timestamp(3)};
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const WindowSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<WindowOperator>(spec, setup);
}

}  // namespace moulin
