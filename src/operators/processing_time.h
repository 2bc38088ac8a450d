#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// Stamps a column with the clock, and replaces the watermark by the clock. What follows can then
// treat processing time as event time.
struct ProcessingTimeSpec {
  int column = 0;
};

std::unique_ptr<Operator> MakeOperator(const ProcessingTimeSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
