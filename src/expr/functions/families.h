#pragma once

#include "expr/function.h"

// Each file of this folder declares one family of functions. registry.cc lists them.
namespace moulin {

Functions LogicFunctions();
Functions ComparisonFunctions();
Functions ArithmeticFunctions();
Functions MathFunctions();
Functions ConversionFunctions();
Functions StringFunctions();
Functions SearchFunctions();
Functions PatternFunctions();
Functions EncodingFunctions();
Functions UrlFunctions();
Functions PrintfFunctions();
Functions TimeLiteralFunctions();
Functions TimeFieldFunctions();
Functions TimeArithmeticFunctions();
Functions TimeTextFunctions();
Functions ClockFunctions();
Functions WindowTimeFunctions();
Functions ArrayFunctions();
Functions MapFunctions();
Functions JsonQueryFunctions();
Functions JsonBuildFunctions();

}  // namespace moulin
