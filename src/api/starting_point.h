#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/compiled_plan.h"
#include "runtime/checkpoint_store.h"

namespace moulin {

struct StartingPoint {
  std::optional<Checkpoint> checkpoint;
  // The savepoint that the job's history begins at, if there is one.
  CheckpointIdentity began_from;
  // Whether `checkpoint` is that savepoint, and not the job's own.
  bool is_savepoint = false;
};

struct SavepointChoice {
  // A savepoint, a retained checkpoint, or a folder of savepoints.
  std::string path;
  // Those that the job writes, by which its savepoint is told from those of other jobs.
  std::vector<std::string> sinks;
  bool is_only_job = true;
};

// A job's own latest checkpoint, or the savepoint that it is told to start from. Once it has gone
// on from that savepoint its own checkpoints count, so the same command still resumes it.
StartingPoint FindStartingPoint(Storage& storage, const std::optional<CheckpointStore>& own,
                                const std::optional<SavepointChoice>& choice);

// The names of the tables that the plan writes.
std::vector<std::string> SinksOf(const CompiledPlan& plan);

}  // namespace moulin
