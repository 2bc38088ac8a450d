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

enum class Rounding : uint8_t { kHalfUp, kTowardZero, kFloor, kCeiling };
// The number without its last `count` digits, rounded. `count` may be any size, but not negative.
Int128 DropDigits(Int128 number, int64_t count, Rounding rounding);

// The fewest digits that read back as `value`, which must be finite. The scale may be any integer.
Decimal ShortestDecimal(double value);
// Reads the number's shortest text, as Java's BigDecimal.valueOf does. It must be finite.
std::optional<Int128> DecimalFromDouble(double value, int precision, int scale);
// The nearest double.
double DecimalToDouble(Decimal value);

}  // namespace moulin
