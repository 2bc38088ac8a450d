#pragma once

#include <functional>
#include <string_view>

namespace moulin {

// Tells the user something that is neither a result nor an error. Thread-safe.
void Notice(std::string_view message);

// Replaces the handler, which by default prints a line on standard error. Calls to it never
// overlap.
void SetNoticeHandler(std::function<void(std::string_view)> handler);

}  // namespace moulin
