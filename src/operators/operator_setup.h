#pragma once

#include <memory>
#include <vector>

#include "expr/evaluator.h"
#include "runtime/operator.h"

namespace moulin {

// What every relational operator is made from, besides its own spec.
struct OperatorSetup {
  OperatorContext& context;
  EvalContext eval;
  std::vector<std::vector<Type>> inputs;  // the columns of each input
  std::vector<Type> output;

  int64_t NowMillis() const { return context.environment.clock.NowMillis(); }
  MemoryBudget& memory() const { return context.environment.memory; }
};

// `time + millis`, stopping at the ends of time.
inline int64_t AddTime(int64_t time, int64_t millis) {
  int64_t sum = 0;
  if (time == kMinTime || time == kMaxTime) return time;
  if (__builtin_add_overflow(time, millis, &sum)) return millis < 0 ? kMinTime : kMaxTime;
  return sum;
}

}  // namespace moulin
