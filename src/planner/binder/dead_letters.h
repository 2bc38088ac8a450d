#pragma once

#include <string>

#include "planner/binder/query_binder.h"

namespace moulin {

// A tree that writes the job's rejected records to `target`, which is as an option names it.
RelPtr BindDeadLetters(const std::string& target, const Binding& binding);

}  // namespace moulin
