#pragma once

#include "expr/function.h"

// Each file of this folder declares one family of functions. registry.cc lists them. They run
// once, so they are compiled for size.
namespace moulin {

[[gnu::cold]] Functions LogicFunctions();
[[gnu::cold]] Functions ComparisonFunctions();
[[gnu::cold]] Functions ArithmeticFunctions();
[[gnu::cold]] Functions MathFunctions();
[[gnu::cold]] Functions ConversionFunctions();
[[gnu::cold]] Functions StringFunctions();
[[gnu::cold]] Functions SearchFunctions();
[[gnu::cold]] Functions PatternFunctions();
[[gnu::cold]] Functions EncodingFunctions();
[[gnu::cold]] Functions UrlFunctions();
[[gnu::cold]] Functions PrintfFunctions();
[[gnu::cold]] Functions TimeLiteralFunctions();
[[gnu::cold]] Functions TimeFieldFunctions();
[[gnu::cold]] Functions TimeArithmeticFunctions();
[[gnu::cold]] Functions TimeTextFunctions();
[[gnu::cold]] Functions ClockFunctions();
[[gnu::cold]] Functions WindowTimeFunctions();
[[gnu::cold]] Functions PartitionFunctions();
[[gnu::cold]] Functions ArrayFunctions();
[[gnu::cold]] Functions MapFunctions();
[[gnu::cold]] Functions JsonQueryFunctions();
[[gnu::cold]] Functions JsonBuildFunctions();

}  // namespace moulin
