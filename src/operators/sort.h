#pragma once

#include "operators/rank.h"

namespace moulin {

// Whether the ranking is one sort of rows that only come, most or all of which are wanted.
bool IsPlainSort(const RankSpec& spec);

// An external merge sort. Its rows are in no checkpoint, so it is for batch mode only.
std::unique_ptr<Operator> MakeSortOperator(const RankSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
