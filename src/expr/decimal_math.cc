#include "expr/decimal_math.h"

#include <arrow/util/basic_decimal.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "data/decimal.h"
#include "data/floating_text.h"

namespace moulin {
namespace {

// Holds 76 digits: any product of two decimals. Most values never need it.
using Wide = arrow::BasicDecimal256;
constexpr int kMaxDigits = Type::kMaxDecimalPrecision;
constexpr int kWideDigits = 2 * kMaxDigits;

Wide Widen(Int128 value) {
  return Wide(
      arrow::BasicDecimal128(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)));
}

Wide WidenTo(Decimal value, int scale) {
  return Widen(value.unscaled).IncreaseScaleBy(scale - value.scale);
}

std::optional<Int128> Narrow(const Wide& value, int scale, const Type& result) {
  const Wide rounded = value.ReduceScaleBy(scale - result.scale(), /*round=*/true);
  if (!rounded.FitsInPrecision(result.precision())) return std::nullopt;
  const auto words = rounded.little_endian_array();
  return static_cast<Int128>(static_cast<unsigned __int128>(words[1]) << 64 | words[0]);
}

// The unscaled value at a larger scale, if it takes at most 37 digits.
std::optional<Int128> Align(Decimal value, int scale) {
  const int added = scale - value.scale;
  if (added >= kMaxDigits || !FitsPrecision(value.unscaled, kMaxDigits - 1 - added)) {
    return std::nullopt;
  }
  return value.unscaled * PowerOfTen(added);
}

Int128 Magnitude(Int128 value) { return value < 0 ? -value : value; }

// Flink rounds a quotient to 38 digits, and then to its scale. So a remainder that is a little
// under half the divisor can round up: `shortfall` is the divisor less twice the remainder.
bool RoundsUp(Int128 quotient, Int128 shortfall, Int128 divisor) {
  if (shortfall <= 0) return true;
  if (FitsPrecision(quotient, kMaxDigits / 2) && FitsPrecision(divisor, kMaxDigits / 2))
    return false;
  int digits = 0;
  while (digits < kMaxDigits && !FitsPrecision(quotient, digits)) ++digits;
  return digits < kMaxDigits && shortfall <= divisor / PowerOfTen(kMaxDigits - digits);
}

}  // namespace

std::optional<Int128> AddDecimals(Decimal left, Decimal right, const Type& result) {
  const int scale = std::max(left.scale, right.scale);
  const std::optional<Int128> one = Align(left, scale);
  const std::optional<Int128> other = Align(right, scale);
  if (one && other) return Rescale(*one + *other, scale, result.precision(), result.scale());
  return Narrow(WidenTo(left, scale) + WidenTo(right, scale), scale, result);
}

std::optional<Int128> MultiplyDecimals(Decimal left, Decimal right, const Type& result) {
  const int scale = left.scale + right.scale;
  Int128 product = 0;
  if (!__builtin_mul_overflow(left.unscaled, right.unscaled, &product)) {
    return Rescale(product, scale, result.precision(), result.scale());
  }
  return Narrow(Widen(left.unscaled) * Widen(right.unscaled), scale, result);
}

std::optional<Int128> DivideDecimals(Decimal left, Decimal right, const Type& result) {
  const int scale = result.scale() + right.scale;
  const Decimal dividend = {Magnitude(left.unscaled), left.scale};
  const Int128 divisor = Magnitude(right.unscaled);
  MOULIN_CHECK(scale >= left.scale);
  Int128 quotient = 0;
  Int128 remainder = 0;
  if (const std::optional<Int128> aligned = Align(dividend, scale)) {
    quotient = *aligned / divisor;
    remainder = *aligned - quotient * divisor;
  } else {
    // A dividend of more than 76 digits would give a quotient of more than 38.
    const int room = std::min(kWideDigits - (scale - left.scale), kMaxDigits);
    if (!FitsPrecision(dividend.unscaled, room)) return std::nullopt;
    Wide wide_quotient;
    Wide wide_remainder;
    WidenTo(dividend, scale).Divide(Widen(divisor), &wide_quotient, &wide_remainder);
    const Type whole = Type::Decimal(kMaxDigits, 0);
    const std::optional<Int128> narrow = Narrow(wide_quotient, 0, whole);
    if (!narrow) return std::nullopt;
    quotient = *narrow;
    remainder = *Narrow(wide_remainder, 0, whole);
  }
  quotient += RoundsUp(quotient, divisor - remainder - remainder, divisor) ? 1 : 0;
  if (!FitsPrecision(quotient, result.precision())) return std::nullopt;
  return (left.unscaled < 0) == (right.unscaled < 0) ? quotient : -quotient;
}

std::optional<Int128> DecimalRemainder(Decimal left, Decimal right, const Type& result) {
  const int scale = std::max(left.scale, right.scale);
  const std::optional<Int128> one = Align(left, scale);
  const std::optional<Int128> other = Align(right, scale);
  if (one && other) return Rescale(*one % *other, scale, result.precision(), result.scale());
  Wide quotient;
  Wide remainder;
  WidenTo(left, scale).Divide(WidenTo(right, scale), &quotient, &remainder);
  return Narrow(remainder, scale, result);
}

int CompareDecimals(Decimal left, Decimal right) {
  const int scale = std::max(left.scale, right.scale);
  const Wide one = WidenTo(left, scale);
  const Wide other = WidenTo(right, scale);
  return one < other ? -1 : other < one ? 1 : 0;
}

Int128 DropDigits(Int128 number, int64_t count, Rounding rounding) {
  const bool drops_all = count > kMaxDigits;
  const Int128 unit = PowerOfTen(drops_all ? 0 : static_cast<int>(count));
  const Int128 kept = drops_all ? 0 : number / unit;
  const Int128 dropped = number - kept * unit;
  if (rounding == Rounding::kFloor) return dropped < 0 ? kept - 1 : kept;
  if (rounding == Rounding::kCeiling) return dropped > 0 ? kept + 1 : kept;
  const bool is_half = !drops_all && dropped != 0 && Magnitude(dropped) >= unit / 2;
  return rounding == Rounding::kHalfUp && is_half ? kept + (number < 0 ? -1 : 1) : kept;
}

Decimal ShortestDecimal(double value) {
  char buffer[32];
  const std::string_view text(
      buffer, std::to_chars(buffer, std::end(buffer), value, std::chars_format::scientific).ptr);
  const size_t exponent_at = text.find('e');
  int64_t digits = 0;
  int scale = -1 - static_cast<int>(*ParseInt64(text.substr(exponent_at + 1)));
  for (const char c : text.substr(0, exponent_at)) {
    if (!IsDigit(c)) continue;
    digits = digits * 10 + (c - '0');
    ++scale;
  }
  return {value < 0 ? -digits : digits, scale};
}

std::optional<Int128> DecimalFromDouble(double value, int precision, int scale) {
  const Decimal shortest = ShortestDecimal(value);
  return Rescale(shortest.unscaled, shortest.scale, precision, scale);
}

double DecimalToDouble(Decimal value) {
  // When both sides are exact doubles, one division rounds correctly.
  if (Magnitude(value.unscaled) < (Int128{1} << 53) && value.scale >= 0 && value.scale <= 18) {
    return static_cast<double>(static_cast<int64_t>(value.unscaled)) /
           static_cast<double>(static_cast<int64_t>(PowerOfTen(value.scale)));
  }
  char text[56];
  return *ParseFloating<double>(
      {text, fmt::format_to(text, "{}e{}", value.unscaled, -value.scale)});
}

}  // namespace moulin
