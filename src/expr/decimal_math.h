#pragma once

#include <optional>

#include "data/column.h"

// Arithmetic on decimals of any precision and scale. A result is rounded half away from zero to the
// result's type, and is nothing if it does not fit.
namespace moulin {

struct Decimal {
  Int128 unscaled;
  int scale;
};

std::optional<Int128> AddDecimals(Decimal left, Decimal right, const Type& result);
std::optional<Int128> MultiplyDecimals(Decimal left, Decimal right, const Type& result);
// For these two, `right` must not be zero.
std::optional<Int128> DivideDecimals(Decimal left, Decimal right, const Type& result);
std::optional<Int128> DecimalRemainder(Decimal left, Decimal right, const Type& result);
// Negative, zero or positive.
int CompareDecimals(Decimal left, Decimal right);

// Reads the number's shortest text, as Java's BigDecimal.valueOf does. It must be finite.
std::optional<Int128> DecimalFromDouble(double value, int precision, int scale);
// The nearest double.
double DecimalToDouble(Decimal value);

}  // namespace moulin
