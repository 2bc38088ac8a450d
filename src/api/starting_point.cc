#include "api/starting_point.h"

#include "base/error.h"
#include "base/log.h"
#include "runtime/savepoint.h"

namespace moulin {
namespace {

// Naming one of the job's own checkpoints is the way past a later one that is damaged.
std::optional<Checkpoint> LoadOwn(const CheckpointStore& own, const std::string& named_path) {
  try {
    return own.LoadLatest();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorruption || !named_path.starts_with(own.folder() + "/"))
      throw;
    Notice("Passing over the job's latest checkpoint, which is damaged or missing.");
    return std::nullopt;
  }
}

}  // namespace

StartingPoint FindStartingPoint(Storage& storage, const std::optional<CheckpointStore>& own,
                                const std::optional<std::string>& savepoint_path) {
  const std::string path = savepoint_path ? AbsolutePath(*savepoint_path) : "";
  const std::optional<Checkpoint> latest = own ? LoadOwn(*own, path) : std::nullopt;
  StartingPoint resumed{latest, latest ? latest->began_from : CheckpointIdentity{}};
  if (!savepoint_path) return resumed;

  const std::optional<std::string> file = FindSavepoint(storage, path);
  if (!file && resumed.began_from.path == path) return resumed;  // it was removed after use
  if (!file) {
    throw UserError(
        "There is no savepoint at '{}', which 'execution.state-recovery.path' names. A whole one "
        "is "
        "a folder with a file '_metadata'.",
        path);
  }
  Checkpoint savepoint = ReadCheckpoint(storage, *file);
  if (resumed.began_from.Is(savepoint.identity)) return resumed;
  if (savepoint.finished)
    throw UserError("'{}' is from the end of a job's input, so it holds nothing to go on from.",
                    path);
  const CheckpointIdentity identity{path, savepoint.identity.digest};
  return {std::move(savepoint), identity, true};
}

}  // namespace moulin
