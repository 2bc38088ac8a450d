#include "iceberg/scan.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "iceberg/manifest.h"
#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

Value BoundOf(const DataFile::Metrics& bounds, const ColumnRange& range) {
  const auto found = bounds.find(range.field_id);
  return found == bounds.end() ? Value() : BoundFromBytes(range.type, found->second.bytes());
}

bool RulesOut(const DataFile& file, const ColumnRange& range) {
  const auto are_apart = [&](const Value& end, const Value& start) {
    return !end.is_null() && !start.is_null() &&
           (range.is_open ? !start.IsBefore(end) : end.IsBefore(start));
  };
  return are_apart(BoundOf(file.upper_bounds, range), range.lowest) ||
         are_apart(range.highest, BoundOf(file.lower_bounds, range));
}

}  // namespace

std::vector<ScanFile> PlanScan(Storage& storage, const TableMetadata& table,
                               const Snapshot& snapshot, const std::vector<ColumnRange>& ranges) {
  std::multimap<int64_t, ScanFile> by_age;
  for (const ManifestFile& manifest : ReadManifestList(storage, snapshot)) {
    if (manifest.has_counts && manifest.live_files() == 0) continue;
    if (manifest.holds_deletes) {
      throw UserError(
          "Snapshot {} has delete files, which Moulin can't apply. Compact the table with the "
          "engine that wrote them.",
          snapshot.id);
    }
    ReadLiveEntries(storage, table, manifest, [&](const ManifestEntry& entry) {
      const DataFile& file = entry.file;
      if (std::ranges::any_of(ranges, [&](auto& range) { return RulesOut(file, range); })) return;
      if (file.format != "PARQUET") {
        throw UserError("'{}' is in {}, but Moulin reads only Parquet.", file.path, file.format);
      }
      by_age.emplace(entry.sequence_number.value_or(0),
                     ScanFile{file.path, file.bytes, manifest.spec_id});
    });
  }
  std::vector<ScanFile> files;
  for (auto& [sequence_number, file] : by_age) files.push_back(std::move(file));
  return files;
}

}  // namespace moulin::iceberg
