#pragma once

#include "api/show_statements.h"

namespace moulin {

// Runs a catalog's procedure, to its end.
Answer Call(const sql::CallProcedure& call, const PlannerContext& context);

}  // namespace moulin
