#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/column.h"

namespace moulin {

// 10 to the power of 0 to 38.
Int128 PowerOfTen(int exponent);
bool FitsPrecision(Int128 unscaled, int precision);
// Rounds half away from zero. Nothing if the result needs more than `precision` digits.
std::optional<Int128> Rescale(Int128 unscaled, int from_scale, int precision, int scale);

struct ParsedDecimal {
  bool is_number = false;
  std::optional<Int128> unscaled;  // nothing if the number needs more than `precision` digits
};
// Reads Java's BigDecimal syntax, exponents included, rounding half away from zero.
ParsedDecimal ParseDecimal(std::string_view text, int precision, int scale);

// Plainly, with exactly `scale` digits after the point.
void AppendDecimal(std::string& out, Int128 unscaled, int scale);

}  // namespace moulin
