#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// Gives a row for each item of a collection: the `kept` columns, then the item, then its position
// from 1. An item of a MAP is a ROW of key and value, and one of a MULTISET comes as often as it
// occurs. A BIGINT stands for that many NULL items.
struct UnnestSpec {
  std::vector<int> kept;
  int collection = 0;
  // Whether a row without items comes out once, with NULLs.
  bool outer = false;
};

std::unique_ptr<Operator> MakeOperator(const UnnestSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
