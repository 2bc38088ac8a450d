#include "runtime/savepoint.h"

#include <fmt/format.h>

namespace moulin {
namespace {

constexpr std::string_view kMetadataName = "_metadata";

}  // namespace

std::string WriteSavepoint(const Environment& environment, const Checkpoint& checkpoint,
                           const std::string& parent) {
  Storage& storage = environment.storage;
  std::string folder = JoinPath(parent, fmt::format("savepoint-{}-{:012x}", checkpoint.id,
                                                    environment.make_random().Next() >> 16));
  try {
    for (const StateFile& file : checkpoint.StateFiles()) {
      const auto copy = storage.Create(JoinPath(StateFolderIn(folder), file.stored_name));
      FetchStateFile(storage, checkpoint.state_folder, file, copy.get());
      copy->Close();
    }
    // Last, so that a folder which has it is whole.
    storage.WriteAtomically(JoinPath(folder, kMetadataName), EncodeCheckpoint(checkpoint));
  } catch (...) {
    storage.Discard(folder);
    throw;
  }
  return folder;
}

std::optional<std::string> FindSavepoint(Storage& storage, const std::string& path) {
  const std::optional<FileInfo> found = storage.Stat(path);
  if (found && !found->is_directory) return path;
  const std::string metadata = JoinPath(path, kMetadataName);
  return found && storage.Stat(metadata) ? std::optional(metadata) : std::nullopt;
}

}  // namespace moulin
