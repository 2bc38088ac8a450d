#include "data/floating_text.h"

#include <fast_float/fast_float.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace moulin {
namespace {

template <typename T>
void AppendShortest(std::string& out, T value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const T magnitude = std::abs(value);
  const bool plain = magnitude == 0 || (magnitude >= T(1e-3) && magnitude < T(1e7));
  std::array<char, 48> buffer{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (!plain)
    out.append(1, 'E').append(std::to_string(*ParseInt64(text.substr(digits.size() + 1))));
}

}  // namespace

void AppendFloating(std::string& out, double value) { AppendShortest(out, value); }
void AppendFloating(std::string& out, float value) { AppendShortest(out, value); }

template <typename T>
std::optional<T> ParseFloating(std::string_view text) {
  text = Trim(text);
  const T sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  if (!IsDigit(text[0]) && text[0] != '.') {
    if (text == "NaN") return std::numeric_limits<T>::quiet_NaN();
    if (text == "Infinity") return sign * std::numeric_limits<T>::infinity();
    return std::nullopt;
  }
  if (const char last = static_cast<char>(text.back() | 0x20); last == 'd' || last == 'f') {
    text.remove_suffix(1);
  }
  T value = 0;
  const auto [end, status] = fast_float::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || status == std::errc::invalid_argument) return std::nullopt;
  return sign * value;
}

template std::optional<float> ParseFloating(std::string_view text);
template std::optional<double> ParseFloating(std::string_view text);

}  // namespace moulin
