#include "formats/text/landmark.h"

#include <algorithm>

namespace moulin {
namespace {

// With a line feed at the end of a file that lacks one, as readers see it.
std::string ReadRange(const InputFile& file, int64_t begin, int64_t end) {
  std::string text(end - begin, '\0');
  text.resize(file.ReadAt(begin, text.data(), text.size()));
  if (end > file.size() && !text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace

std::string ReadLandmark(const InputFile& file, int64_t offset) {
  return ReadRange(file, std::max<int64_t>(offset - kLandmarkBytes, 0), offset);
}

std::optional<int64_t> FindLandmark(const InputFile& file, int64_t offset,
                                    std::string_view landmark) {
  if (ReadLandmark(file, offset) == landmark) return offset;
  constexpr int64_t kReachBytes = 16 << 20;
  const int64_t begin = std::max<int64_t>(offset - kReachBytes, 0);
  const std::string text = ReadRange(file, begin, offset + kReachBytes);
  const size_t found = text.find(landmark);
  // A short landmark was at the very start of the file, where nothing can have moved it.
  if (found == std::string::npos || found != text.rfind(landmark) ||
      std::ssize(landmark) < kLandmarkBytes)
    return std::nullopt;
  return begin + static_cast<int64_t>(found + landmark.size());
}

}  // namespace moulin
