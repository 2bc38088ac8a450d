#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// Gives each row once for each window that holds it, followed by the window's start and end.
// Windows end at multiples of `step_millis` past the offset. A hopping one is `size_millis` long,
// and a tumbling one hops by its size. A cumulating one starts at a multiple of its size.
struct WindowSpec {
  ExprPtr time;  // a TIMESTAMP(3); a row where it is NULL is in no window
  int64_t size_millis = 0;
  int64_t step_millis = 0;
  int64_t offset_millis = 0;
  bool cumulate = false;
};

std::unique_ptr<Operator> MakeOperator(const WindowSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
