#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "formats/format.h"

namespace moulin {

// Makes one file of several that a sink wrote, with their rows in order.
struct FileMerger {
  void Merge(const Environment& environment, const std::vector<std::string>& parts,
             const std::string& path) const;

  std::string format_name;
  // Both are empty for text, whose files are joined byte for byte.
  std::shared_ptr<const InputFormat> input;
  OutputFormat output;
};

// Sorts the files, and divides them into runs that lie in one folder and fit in `target_bytes`.
std::vector<std::vector<std::string>> PackFiles(std::vector<FileInfo> files, int64_t target_bytes);

}  // namespace moulin
