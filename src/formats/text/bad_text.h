#pragma once

#include <string>
#include <string_view>

namespace moulin {

inline constexpr std::string_view kInvalidUtf8 =
    "The text is not valid UTF-8. Convert it to UTF-8.";

// The first byte that is not part of a well-formed character, or null.
const char* FindInvalidUtf8(std::string_view text);
// `text` in quotes for a message: shortened, and with unprintable bytes escaped.
std::string Excerpt(std::string_view text);

}  // namespace moulin
