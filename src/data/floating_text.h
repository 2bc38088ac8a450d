#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace moulin {

// As Java's toString: the shortest digits that read back, as "0.001", "100.0" or "1.0E-5".
void AppendFloating(std::string& out, double value);
void AppendFloating(std::string& out, float value);

// As Java's parseDouble: allows blanks around, a sign, "NaN", "Infinity" and a final 'd' or 'f'.
// T is float or double.
template <typename T>
std::optional<T> ParseFloating(std::string_view text);

}  // namespace moulin
