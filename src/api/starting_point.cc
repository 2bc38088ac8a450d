#include "api/starting_point.h"

#include <fmt/ranges.h>

#include <algorithm>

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

bool IsOfJob(const Checkpoint& savepoint, const SavepointChoice& choice) {
  const std::vector<std::string> sinks = SinksOf(ReadPlan(savepoint.plan, savepoint.identity.path));
  return std::ranges::find_first_of(sinks, choice.sinks) != sinks.end();
}

// Of a folder's savepoints, the job's newest.
std::optional<Checkpoint> ChooseInFolder(Storage& storage, const std::string& folder,
                                         const SavepointChoice& choice) {
  std::optional<Checkpoint> newest;
  for (const FileInfo& entry : storage.List(folder)) {
    const std::optional<std::string> file =
        entry.is_directory ? FindSavepoint(storage, entry.path) : std::nullopt;
    if (!file) continue;
    Checkpoint savepoint = ReadCheckpoint(storage, *file);
    if (IsOfJob(savepoint, choice) && (!newest || savepoint.taken_millis > newest->taken_millis))
      newest = std::move(savepoint);
  }
  return newest;
}

}  // namespace

StartingPoint FindStartingPoint(Storage& storage, const std::optional<CheckpointStore>& own,
                                const std::optional<SavepointChoice>& choice) {
  const std::string path = choice ? AbsolutePath(choice->path) : "";
  const std::optional<Checkpoint> latest = own ? LoadOwn(*own, path) : std::nullopt;
  StartingPoint resumed{latest, latest ? latest->began_from : CheckpointIdentity{}};
  if (!choice) return resumed;

  const std::optional<std::string> file = FindSavepoint(storage, path);
  // It is a folder of savepoints, or has been removed after use.
  if (!file && resumed.began_from.path == path) return resumed;
  std::optional<Checkpoint> savepoint =
      file ? ReadCheckpoint(storage, *file) : ChooseInFolder(storage, path, *choice);
  if (savepoint && resumed.began_from.Is(savepoint->identity)) return resumed;
  if (savepoint && !choice->is_only_job && !IsOfJob(*savepoint, *choice)) {
    if (latest) return resumed;
    savepoint.reset();
  }
  if (!savepoint) {
    throw UserError(
        "There is no savepoint at '{}' of a job that writes {}. 'execution.state-recovery.path' "
        "names "
        "a folder with a file '_metadata', or a folder of such folders. RESET it before an INSERT "
        "that is to start afresh.",
        path, fmt::join(choice->sinks, " or "));
  }
  if (savepoint->finished)
    throw UserError("'{}' is from the end of a job's input, so it holds nothing to go on from.",
                    path);
  if (own && !path.starts_with(own->folder() + "/") && own->CommittedId() > savepoint->id) {
    throw UserError(
        "The unfinished job has committed from its checkpoint {}, so going back to '{}' would "
        "write "
        "rows twice. Leave out 'execution.state-recovery.path' to resume it, or add --fresh.",
        own->CommittedId(), path);
  }
  const CheckpointIdentity identity{path, savepoint->identity.digest};
  return {std::move(savepoint), identity, true};
}

std::vector<std::string> SinksOf(const CompiledPlan& plan) {
  std::vector<std::string> names;
  for (const PlanNode& node : plan.nodes) {
    if (const auto* sink = std::get_if<SinkSpec>(&node.spec))
      names.push_back(sink->use.name.ToString());
  }
  return names;
}

}  // namespace moulin
