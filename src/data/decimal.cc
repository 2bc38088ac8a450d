#include "data/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace moulin {
namespace {

constexpr int kMaxDigits = Type::kMaxDecimalPrecision;

constexpr std::array<Int128, kMaxDigits + 1> kPowers = [] {
  std::array<Int128, kMaxDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

}  // namespace

Int128 PowerOfTen(int exponent) { return kPowers.at(exponent); }

bool FitsPrecision(Int128 unscaled, int precision) {
  return unscaled < kPowers[precision] && unscaled > -kPowers[precision];
}

std::optional<Int128> Rescale(Int128 unscaled, int from_scale, int precision, int scale) {
  if (unscaled == 0 || from_scale - scale > kMaxDigits) return 0;
  if (scale >= from_scale) {
    const int added = scale - from_scale;
    if (added > precision || !FitsPrecision(unscaled, precision - added)) return std::nullopt;
    return unscaled * kPowers[added];
  }
  const Int128 divisor = kPowers[from_scale - scale];
  const Int128 remainder = unscaled % divisor;
  Int128 rounded = unscaled / divisor;
  if (remainder >= divisor / 2) ++rounded;
  if (remainder <= -divisor / 2) --rounded;
  return FitsPrecision(rounded, precision) ? std::optional(rounded) : std::nullopt;
}

ParsedDecimal ParseDecimal(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  size_t end = 0;
  size_t point = std::string_view::npos;
  for (; end < text.size(); ++end) {
    if (IsDigit(text[end])) continue;
    if (text[end] != '.' || point != std::string_view::npos) break;
    point = end;
  }
  if (end == (point == std::string_view::npos ? 0U : 1U)) return {};
  int64_t exponent = 0;
  if (end < text.size()) {
    const std::optional<int64_t> given = ParseInt64(text.substr(end + 1));
    if ((text[end] != 'e' && text[end] != 'E') || !given) return {};
    exponent = std::clamp<int64_t>(*given, INT32_MIN, INT32_MAX);
  }

  // How many more digits belong to the unscaled value; the one after them rounds it.
  int64_t wanted = static_cast<int64_t>(std::min(point, end)) + exponent + scale;
  Int128 unscaled = 0;
  for (size_t i = 0; i < end && wanted >= 0; ++i) {
    if (i == point) continue;
    if (wanted-- == 0) {
      unscaled += text[i] >= '5' ? 1 : 0;
    } else if (unscaled >= kPowers[kMaxDigits - 1]) {
      return {.is_number = true};
    } else {
      unscaled = unscaled * 10 + (text[i] - '0');
    }
  }
  const int zeros = static_cast<int>(std::clamp<int64_t>(wanted, 0, kMaxDigits + 1));
  return {true, Rescale(negative ? -unscaled : unscaled, 0, precision, zeros)};
}

void AppendDecimal(std::string& out, Int128 unscaled, int scale) {
  if (unscaled < 0) out += '-';
  std::array<char, 48> digits{};
  const auto magnitude = static_cast<unsigned __int128>(unscaled < 0 ? -unscaled : unscaled);
  char* end = fmt::format_to(digits.data(), "{:0{}}", magnitude, scale + 1);
  out.append(digits.data(), end - scale);
  if (scale > 0) out.append(1, '.').append(end - scale, end);
}

}  // namespace moulin
