#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/storage.h"
#include "runtime/source.h"
#include "state/state_snapshot.h"

namespace moulin {

// One node's part of a checkpoint: that of one subtask, or of all, merged.
struct NodeSnapshot {
  int64_t watermark = kMaxTime;
  std::vector<Split> splits;
  std::vector<StateSnapshot> state;
  // The enumerator's or committer's snapshot.
  std::optional<std::string> coordinator_state;
  // On their way from the writers to the committer, and not stored.
  std::vector<std::string> committables;

  void Merge(NodeSnapshot other);
  int64_t CountKeys() const;
};

// Tells one stored checkpoint or savepoint from any other, wherever it is moved.
struct CheckpointIdentity {
  std::string path;
  uint64_t digest = 0;

  bool Is(const CheckpointIdentity& other) const { return !path.empty() && digest == other.digest; }
};

struct Checkpoint {
  int64_t id = 0;
  // The input had ended. Nothing is left to do but to commit, so only committers have state.
  bool finished = false;
  int64_t taken_millis = 0;
  // The longest that a task stood still for it, and the size of the files that it added.
  int64_t pause_millis = 0;
  int64_t new_state_bytes = 0;
  // The compiled plan that the job ran, and a digest of what it was compiled from.
  std::string plan;
  std::string origin;
  // The savepoint that the job began from, if it did.
  CheckpointIdentity began_from;
  std::map<std::string, NodeSnapshot> nodes;  // by uid

  // These say where it was read from, and are not stored.
  CheckpointIdentity identity;
  std::string state_folder;

  std::vector<StateFile> StateFiles() const;
};

std::string EncodeCheckpoint(const Checkpoint& checkpoint);
// From its file, beside which is the folder of its state. One that is damaged is an error.
Checkpoint ReadCheckpoint(Storage& storage, const std::string& path);
// The folder of state for the checkpoints in `folder`.
std::string StateFolderIn(std::string_view folder);

}  // namespace moulin
