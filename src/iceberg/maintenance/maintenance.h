#pragma once

// The tasks that keep a table healthy. None changes a row. Each does its heavy work beside the
// table's writers, and commits only if that work still holds.

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "iceberg/snapshot_update.h"

namespace moulin::iceberg {

// What a task works on.
struct Maintenance {
  // Gives up the task, by an error, if it is cancelled.
  void CheckCancelled() const;
  // Calls `attempt` with the table as it then is, until it returns true. An attempt's outcome may
  // be unknown, so the next must look whether it took effect.
  void Retry(const std::function<bool(const TableMetadata&)>& attempt) const;

  const Table& table;
  ManifestCache& cache;
  std::string branch{kMainBranch};
  // They come before the table's properties.
  OptionMap options;
  const std::atomic<bool>* cancelled = nullptr;
  // Held for each attempt. With the job's own committer holding it too, neither starves the other.
  std::mutex* turn = nullptr;
};

struct RewriteOptions {
  // Whether to rewrite all small files and all files with deletes, and not only where it pays.
  bool is_thorough = false;
  int64_t min_input_files = 5;
  int64_t max_bytes = INT64_MAX;
  int64_t max_commits = 1;
};

struct RewriteResult {
  int64_t rewritten_files = 0;
  int64_t added_files = 0;
  int64_t rewritten_bytes = 0;
  int64_t removed_delete_files = 0;
};

// Joins a partition's small files, and drops the deleted rows of files that have many.
RewriteResult RewriteDataFiles(const Maintenance& maintenance, const RewriteOptions& options);

// Turns equality deletes into positions, and leaves each data file at most one delete file, of its
// own. Returns how many delete files it removed.
int64_t ResolveDeletes(const Maintenance& maintenance, bool is_thorough);

// Whether MergeManifests would find work among these.
bool HasManifestsToMerge(const std::vector<ManifestFile>& manifests, const OptionMap& properties);
// Returns how many manifests it merged.
int64_t MergeManifests(const Maintenance& maintenance, bool is_thorough);

// Indexes the data files that are not yet, and moves the index off snapshots that are `expiring`.
// Returns how many data files it read.
int64_t UpdateIndex(const Maintenance& maintenance, const std::set<int64_t>& expiring = {});

// These come before the table's properties, but after a branch's own retention.
struct ExpiryOptions {
  std::optional<int64_t> older_than_millis;
  std::optional<int64_t> retain_last;
};

struct ExpiryResult {
  int64_t snapshots = 0;
  int64_t files = 0;
};

ExpiryResult ExpireSnapshots(const Maintenance& maintenance, const ExpiryOptions& options);

// No file is taken for an orphan sooner, since a writer may be about to commit it.
inline constexpr int64_t kMinOrphanAgeMillis = 24 * 3'600'000;

struct OrphanOptions {
  int64_t older_than_millis = 0;
  // In the table's folder. The default is all of that.
  std::optional<std::string> location;
  bool is_dry_run = false;
};

// Removes the files that neither the table nor a pending commit needs, and returns their paths.
std::vector<std::string> RemoveOrphanFiles(const Maintenance& maintenance,
                                           const OrphanOptions& options);

// The path, in a form that is the same however a writer spelled its scheme.
std::string CanonicalPath(std::string_view path);
// Refuses a table whose files may not be removed.
void CheckCollectsGarbage(const TableMetadata& table);

}  // namespace moulin::iceberg
