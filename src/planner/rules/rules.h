#pragma once

// Rewrites of the logical plan that keep its result. Each file of this folder holds one.

#include "planner/planning.h"

namespace moulin {

// Folds constants, and moves each filter as far down as it can go: into join conditions, into the
// bounds of a Top-N, and to sources as hints.
RelPtr PushFilters(const RelPtr& root, Planning& planning);

// Orders each tree of inner joins so that its largest input streams through the others, and no
// cross join is made that the conditions don't force.
RelPtr ReorderJoins(const RelPtr& root, Planning& planning);

// Makes each field of a source's ROW that the query uses a column of its own, so that the rest of
// the row need not be read or carried.
RelPtr FlattenFields(const RelPtr& root, Planning& planning);

}  // namespace moulin
