#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "iceberg/snapshot_update.h"

namespace moulin::iceberg {

// One sink's line of commits to one branch, through all its restarts.
struct WriterId {
  std::string id;
  std::string branch;
  // The table's last sequence number before the writer began.
  int64_t start_sequence_number = 0;
  // Each restart takes a higher one, and so fences off the process that it replaces.
  int64_t epoch = 0;
};

// What a table says of a writer's commits. An empty id stands for "before the first".
struct WriterProgress {
  // The latest that the branch holds now. Nothing if its history no longer tells.
  std::optional<std::string> visible_commit;
  // The latest ever made, even if it was rolled back since. Nothing if the table has forgotten.
  std::optional<std::string> latest_commit;
  // Of that one.
  int64_t epoch = 0;
};

struct CommitMark {
  std::string id;
  int64_t checkpoint_id = 0;
  bool is_last = false;
};

WriterProgress ReadProgress(const TableMetadata& table, const WriterId& writer);

// Whether the branch's history, as far as it is kept, holds that commit.
bool HistoryHolds(const TableMetadata& table, const std::string& branch,
                  const std::string& commit_id);

// Marks an update of `table` as that commit: in its snapshot, and in a property that outlives it.
void RecordProgress(const TableMetadata& table, const WriterId& writer, const CommitMark& commit,
                    SnapshotUpdate& update);

// How the name of a staged manifest starts. By it, anyone can tell from the table alone whether a
// checkpoint may still need the manifest.
std::string StagedName(const WriterId& writer, int64_t checkpoint_id, Random& random);
bool MayBePending(const TableMetadata& table, std::string_view path);

}  // namespace moulin::iceberg
