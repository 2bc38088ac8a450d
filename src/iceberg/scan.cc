#include "iceberg/scan.h"

#include <algorithm>

#include "iceberg/delete_index.h"
#include "iceberg/file_index.h"
#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

bool RulesOut(const DataFile& file, const ColumnRange& range) {
  const auto are_apart = [&](const Value& end, const Value& start) {
    return !end.is_null() && !start.is_null() &&
           (range.is_open ? !start.IsBefore(end) : end.IsBefore(start));
  };
  return are_apart(BoundIn(file.upper_bounds, range.field_id, range.type), range.lowest) ||
         are_apart(range.highest, BoundIn(file.lower_bounds, range.field_id, range.type));
}

}  // namespace

std::vector<ScanFile> PlanScan(Storage& storage, const TableMetadata& table,
                               const Snapshot& snapshot, const std::vector<ColumnRange>& ranges) {
  LiveFiles live;
  for (const ManifestFile& manifest : ReadManifestList(storage, snapshot)) {
    if (manifest.is_spent()) continue;
    ReadLiveEntries(storage, table, manifest, [&](ManifestEntry& entry) {
      // A delete file's other columns say nothing of the rows that it deletes.
      if (manifest.holds_deletes)
        return live.deletes.push_back(MakeLiveFile(table, std::move(entry)));
      if (std::ranges::none_of(ranges, [&](auto& range) { return RulesOut(entry.file, range); }))
        live.data.push_back(MakeLiveFile(table, std::move(entry)));
    });
  }
  for (const ColumnRange& range : ranges) {
    if (!range.values.empty())
      SkipByIndex(storage, table, range.field_id, range.type, range.values, live.data);
  }
  std::ranges::stable_sort(live.data, {}, &ManifestEntry::sequence_number);
  const DeleteIndex deletes(table, live.deletes);
  std::vector<ScanFile> files;
  for (const LiveFile& data : live.data)
    files.push_back(
        {data->file.path, data->file.bytes, FileTask::Of(table, *data, deletes.For(*data))});
  return files;
}

}  // namespace moulin::iceberg
