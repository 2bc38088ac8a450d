#pragma once

#include <optional>
#include <string>

#include "runtime/checkpoint_store.h"

namespace moulin {

struct StartingPoint {
  std::optional<Checkpoint> checkpoint;
  // The savepoint that the job's history begins at, if there is one.
  CheckpointIdentity began_from;
  // Whether `checkpoint` is that savepoint, and not the job's own.
  bool is_savepoint = false;
};

// A job's own latest checkpoint, or the savepoint that it is told to start from. Once it has gone
// on from that savepoint its own checkpoints count, so the same command still resumes it.
StartingPoint FindStartingPoint(Storage& storage, const std::optional<CheckpointStore>& own,
                                const std::optional<std::string>& savepoint_path);

}  // namespace moulin
