#include <algorithm>

#include "iceberg/data_reader.h"
#include "iceberg/delete_index.h"
#include "iceberg/maintenance/rewrite.h"

namespace moulin::iceberg {
namespace {

// Resolving reads the keys of every row that a delete may reach. It waits until the deletes are
// this share of those rows, or until one data file has this many delete files.
constexpr int64_t kRowsPerDeleteToResolve = 100;
constexpr size_t kFilesToResolve = 20;

bool IsOwn(const LiveFile& deletes) { return !deletes->file.referenced_data_file.empty(); }

}  // namespace

int64_t ResolveDeletes(const Maintenance& maintenance, bool is_thorough) {
  const TableMetadata table = maintenance.table.Load();
  const Snapshot* head = table.FindRef(maintenance.branch);
  if (head == nullptr || head->Find("total-delete-files") == "0") return 0;
  const LiveFiles files = maintenance.cache.FilesOf(table, *head);
  const DeleteIndex index(table, files.deletes);

  std::set<LiveFile> removed(files.deletes.begin(), files.deletes.end());
  std::vector<LiveFile> unresolved;
  int64_t reached_rows = 0;
  bool is_due = is_thorough;
  for (const LiveFile& data : files.data) {
    const std::vector<LiveFile> deletes = index.For(*data);
    if (deletes.size() == 1 && IsOwn(deletes[0])) {
      removed.erase(deletes[0]);
    } else if (!deletes.empty()) {
      unresolved.push_back(data);
      reached_rows += data->file.rows;
      is_due |= deletes.size() >= kFilesToResolve;
    }
  }
  int64_t shared_rows = 0;
  for (const LiveFile& deletes : removed) shared_rows += IsOwn(deletes) ? 0 : deletes->file.rows;
  if (removed.empty() || (!is_due && shared_rows * kRowsPerDeleteToResolve < reached_rows))
    return 0;

  Rewrite rewrite(maintenance, table, files, "resolve-deletes");
  DataReader reader(maintenance.table.environment(), table);
  // Each partition's deletes are then loaded once.
  std::ranges::stable_sort(unresolved, std::less(), [](const LiveFile& data) -> const Partition& {
    return data->file.partition;
  });
  for (const LiveFile& data : unresolved) {
    maintenance.CheckCancelled();
    const std::vector<LiveFile> deletes = index.For(*data);
    const auto deleted_by = [&](const std::vector<LiveFile>& some) {
      return reader.DeletedRows({data->file.path}, FileTask::Of(table, *data, some));
    };
    const PositionSet positions = deleted_by(deletes);
    rewrite.RelyOn(data);
    // The file's own deletes come first, and stay if the others add nothing to them.
    if (IsOwn(deletes[0]) && positions.size() == deleted_by({deletes[0]}).size()) {
      removed.erase(deletes[0]);
    } else if (positions.size() > 0) {
      rewrite.factory().DeletePositions(data->file, positions);
    }
  }
  for (const LiveFile& deletes : removed) rewrite.Remove(deletes);
  rewrite.Commit();
  return std::ssize(removed);
}

}  // namespace moulin::iceberg
