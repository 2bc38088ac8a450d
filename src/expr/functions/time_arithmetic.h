#pragma once

#include "expr/function.h"

// The part of the binary operators + - * / that deals with times and intervals.
namespace moulin {

// A time comes first in the call that this gives, and otherwise an interval does.
ExprPtr ResolveTimeOperator(PendingCall& call);
Kernel CompileTimeOperator(const Expr& call, const EvalContext& context);

}  // namespace moulin
