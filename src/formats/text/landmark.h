#pragma once

// A place in a text file is kept as an offset and the text just before it. Mending a bad record
// moves all that follows it, and the text finds the place again.

#include <optional>
#include <string>

#include "base/storage.h"

namespace moulin {

inline constexpr int64_t kLandmarkBytes = 256;

std::string ReadLandmark(const InputFile& file, int64_t offset);

// `offset` if the landmark still ends there, or else the one place nearby where it does.
std::optional<int64_t> FindLandmark(const InputFile& file, int64_t offset,
                                    std::string_view landmark);

}  // namespace moulin
