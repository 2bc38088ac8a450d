#pragma once

// A savepoint is a folder with a copy of a checkpoint and of its state. It names nothing outside.

#include <optional>
#include <string>

#include "base/environment.h"
#include "runtime/checkpoint.h"

namespace moulin {

// Makes a new folder in `parent`, and returns its path.
std::string WriteSavepoint(const Environment& environment, const Checkpoint& checkpoint,
                           const std::string& parent);

// The file that describes the savepoint at `path`, or `path` itself if that is a file.
std::optional<std::string> FindSavepoint(Storage& storage, const std::string& path);

}  // namespace moulin
