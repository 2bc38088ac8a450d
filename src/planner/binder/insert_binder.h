#pragma once

#include "planner/binder/query_binder.h"
#include "sql/statement.h"

namespace moulin {

// A tree whose root is a Sink.
RelPtr BindInsert(const sql::Insert& insert, const Binding& binding);

}  // namespace moulin
