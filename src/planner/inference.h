#pragma once

// How each kind of node will run, as far as its inputs decide it. Inference and lowering both ask.

#include "operators/over.h"
#include "planner/logical_plan.h"

namespace moulin {

// Fills in what follows from the node and its inputs.
void Infer(Rel& rel, bool streaming);

// Of `keys`, the end of a window whose start is there too; else null.
const Attribute* WindowEndAmong(const ExprList& keys, const Rel& input);
ExprList ValuesOf(const Assignments& assignments);
ExprList ValuesOf(const std::vector<SortKey>& keys);

enum class RankMode : uint8_t {
  kAtEnd,
  kAtWindowEnd,
  kFirstByEventTime,  // the watermark shows which row is first, so it is never retracted
  kSortByEventTime,
  kByArrival,  // a later row never displaces an earlier one
  kUpdating,
};
RankMode ModeOf(const logical::Rank& rank, const Rel& input, bool streaming);
bool LooksAhead(const logical::Over& over);
OverMode ModeOf(const logical::Over& over, const Rel& input, bool streaming);

}  // namespace moulin
