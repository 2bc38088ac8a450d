#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// Holds each key's rows until their session closes, then gives them in order of time, followed by
// the session's start and end. Rows at most `gap_millis` apart share a session. As in
// Flink, a retraction goes to the session of its time like any row, and never splits one.
struct SessionSpec {
  std::vector<int> keys;
  ExprPtr time;
  int64_t gap_millis = 0;
};

std::unique_ptr<Operator> MakeOperator(const SessionSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
