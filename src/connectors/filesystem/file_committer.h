#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/storage.h"
#include "runtime/sink.h"

namespace moulin {

// A committable is the path that a file is to have. Until then it lies hidden, at this one.
std::string HiddenPathOf(std::string_view path);

struct FileCommitPlan {
  std::string root;
  // With a value, new files replace the old in each folder that gets any, and in these regardless.
  std::optional<std::vector<std::string>> overwritten_folders;
};

std::unique_ptr<Committer> MakeFileCommitter(Storage& storage, FileCommitPlan plan,
                                             const std::optional<std::string>& state);

}  // namespace moulin
