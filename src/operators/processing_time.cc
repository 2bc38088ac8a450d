#include "operators/processing_time.h"

#include <algorithm>

#include "data/calendar.h"

namespace moulin {
namespace {

class ProcessingTimeOperator final : public Operator {
 public:
  ProcessingTimeOperator(const ProcessingTimeSpec& spec, const OperatorSetup& setup)
      : column_(spec.column), setup_(setup) {}

  void Push(int /*input*/, Batch batch) override {
    ReadClock();
    batch.columns[column_] = Repeat(Type::TimestampLtz(3), Value(now_millis_), batch.rows);
    output_ = std::move(batch);
  }

  std::optional<Batch> Pull() override {
    ReadClock();
    return std::exchange(output_, std::nullopt);
  }

  int64_t NextWakeMillis() const override { return LastTick() + kTickMillis; }
  int64_t OutputWatermark(int64_t input_watermark) const override {
    return input_watermark == kMaxTime ? kMaxTime : LastTick() - 1;
  }

 private:
  static constexpr int64_t kTickMillis = 50;

  // Never backwards, or a row could fall behind the watermark.
  void ReadClock() { now_millis_ = std::max(now_millis_, setup_.NowMillis()); }
  int64_t LastTick() const { return now_millis_ - FloorMod(now_millis_, kTickMillis); }

  const int column_;
  const OperatorSetup setup_;
  int64_t now_millis_ = 0;
  std::optional<Batch> output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const ProcessingTimeSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<ProcessingTimeOperator>(spec, setup);
}

}  // namespace moulin
