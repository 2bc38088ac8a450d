#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/storage.h"
#include "runtime/source.h"

namespace moulin {

// One node's part of a checkpoint: that of one subtask, or of all, merged.
struct NodeSnapshot {
  int64_t watermark = kMaxTime;
  std::vector<Split> splits;
  std::map<int, std::string> key_groups;
  // The enumerator's or committer's snapshot.
  std::optional<std::string> coordinator_state;
  // On their way from the writers to the committer, and not stored.
  std::vector<std::string> committables;

  void Merge(NodeSnapshot other);
};

struct Checkpoint {
  int64_t id = 0;
  // The input had ended. Nothing is left to do but to commit, so only committers have state.
  bool finished = false;
  // The compiled plan that the job ran, and a digest of what it was compiled from.
  std::string plan;
  std::string origin;
  std::map<std::string, NodeSnapshot> nodes;  // by uid
};

// One job's checkpoints, a file each.
class CheckpointStore {
 public:
  CheckpointStore(Storage& storage, std::string folder)
      : storage_(storage), folder_(std::move(folder)) {}

  // Stores it atomically, then removes the older ones.
  void Save(const Checkpoint& checkpoint) const;
  // Notes the committers' states, by uid, once they have committed that checkpoint. Loading then
  // gives these, so that what was published need not still be there. Losing the note is harmless.
  void SaveCommitted(int64_t id, const std::map<std::string, std::string>& states) const;
  // A damaged checkpoint is an error. An older one can't stand in: sinks may have committed.
  std::optional<Checkpoint> LoadLatest() const;
  bool empty() const { return List().empty(); }

 private:
  std::map<int64_t, std::string> List() const;

  Storage& storage_;
  std::string folder_;
};

}  // namespace moulin
