#pragma once

#include "expr/function.h"

namespace moulin {

// Exactly one of the two sizes is not 0.
struct TimeUnit {
  std::string_view name;
  int64_t months = 0;
  int64_t millis = 0;
};

// Any other name than those from MILLENNIUM to MILLISECOND is the user's mistake.
const TimeUnit& TimeUnitNamed(std::string_view name);

// FLOOR(time TO unit) and CEIL(time TO unit).
ExprPtr ResolveTimeRounding(PendingCall& call);
Kernel CompileTimeRounding(const Expr& call, const EvalContext& context);

}  // namespace moulin
