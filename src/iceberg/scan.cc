#include "iceberg/scan.h"

#include <algorithm>
#include <unordered_map>

#include "iceberg/delete_index.h"
#include "iceberg/file_index.h"
#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

size_t PositionIn(const PartitionSpec& spec, int field_id) {
  return std::ranges::find(spec.fields, field_id, &PartitionSpec::Field::id) - spec.fields.begin();
}

std::optional<int64_t> CountIn(const DataFile::Metrics& counts, int field_id) {
  const auto found = counts.find(field_id);
  return found == counts.end() ? std::nullopt : std::optional(found->second.integer());
}

bool HaveSameFiles(const std::vector<LiveFile>& left, const std::vector<LiveFile>& right) {
  const auto ids_of = [](const std::vector<LiveFile>& files) {
    std::vector<std::string> ids;
    for (const LiveFile& entry : files) ids.push_back(entry->file.Id());
    std::ranges::sort(ids);
    return ids;
  };
  return left == right || ids_of(left) == ids_of(right);
}

}  // namespace

const Predicate& ScanPlanner::OverPartitions(int spec_id) {
  const auto [found, is_new] = projections_.try_emplace(spec_id);
  if (is_new) found->second = wanted_.Project(table_.SpecById(spec_id));
  return found->second;
}

bool ScanPlanner::MayHold(const ManifestFile& manifest) {
  return OverPartitions(manifest.spec_id).MayHold([&](int id, const Type& type) {
    const size_t position = PositionIn(table_.SpecById(manifest.spec_id), id);
    if (!manifest.partitions || position >= manifest.partitions->size()) return ValueRange();
    const ManifestFile::FieldSummary& summary = (*manifest.partitions)[position];
    ValueRange range{.may_have_nulls = summary.contains_null};
    if (summary.lower_bound) range.lowest = BoundFromBytes(type, *summary.lower_bound);
    if (summary.upper_bound) range.highest = BoundFromBytes(type, *summary.upper_bound);
    return range;
  });
}

bool ScanPlanner::MayHold(const Partition& partition) {
  return OverPartitions(partition.spec_id).MayHold([&](int id, const Type& /*type*/) {
    const Value& value = partition.values[PositionIn(table_.SpecById(partition.spec_id), id)];
    return ValueRange{value, value, value.is_null(), !value.is_null()};
  });
}

bool ScanPlanner::MayHold(const DataFile& file) const {
  return wanted_.MayHold([&](int id, const Type& type) {
    const std::optional<int64_t> nulls = CountIn(file.null_counts, id);
    return ValueRange{BoundIn(file.lower_bounds, id, type), BoundIn(file.upper_bounds, id, type),
                      nulls != 0, !nulls || nulls != CountIn(file.value_counts, id)};
  });
}

void ScanPlanner::ConsultIndex(const Predicate& predicate, std::vector<LiveFile>& files) {
  if (predicate.kind == Predicate::Kind::kAll) {
    for (const Predicate& part : predicate.parts) ConsultIndex(part, files);
  }
  const std::vector<const Predicate*> points = predicate.AsLookUp();
  if (points.empty() || !CanIndex(points[0]->type)) return;
  Value::List values;
  for (const Predicate* point : points) values.push_back(point->lowest);
  const int64_t count = std::ssize(files);
  SkipByIndex(storage_, table_, points[0]->field_id, points[0]->type, values, files);
  skipped_.by_index += count - std::ssize(files);
}

std::vector<ScanFile> ScanPlanner::Plan(const Snapshot& snapshot, bool only_added) {
  LiveFiles live;
  std::unordered_map<LiveFile, Value> earliest;
  const auto consider = [&](ManifestEntry& entry) {
    const DataFile& file = entry.file;
    const bool is_data = file.content == Content::kData;
    if (only_added &&
        (entry.status != ManifestEntry::Status::kAdded || entry.snapshot_id != snapshot.id)) {
      return;
    }
    if (!MayHold(file.partition)) {
      skipped_.by_partition += is_data ? 1 : 0;
    } else if (!is_data) {
      // A delete file's other columns say nothing of the rows that it deletes.
      live.deletes.push_back(MakeLiveFile(table_, std::move(entry)));
    } else if (!MayHold(file)) {
      ++skipped_.by_statistics;
    } else {
      const Value time = time_field_ == nullptr
                             ? Value()
                             : BoundIn(file.lower_bounds, time_field_->id, time_field_->type);
      earliest[live.data.emplace_back(MakeLiveFile(table_, std::move(entry)))] = time;
    }
  };
  for (const ManifestFile& manifest : ReadManifestList(storage_, snapshot)) {
    // Format version 1 may leave out which snapshot added a manifest.
    const bool is_older =
        manifest.added_snapshot_id != snapshot.id && manifest.added_snapshot_id != 0;
    if (manifest.is_spent() || (only_added && (manifest.holds_deletes || is_older))) continue;
    if (MayHold(manifest)) {
      ReadLiveEntries(storage_, table_, manifest, consider);
    } else if (!manifest.holds_deletes) {
      skipped_.by_partition += only_added ? manifest.added.files : manifest.live_files();
    }
  }
  if (!only_added) ConsultIndex(wanted_, live.data);
  std::ranges::stable_sort(live.data, {}, &ManifestEntry::sequence_number);
  const DeleteIndex deletes(table_, live.deletes);
  std::vector<ScanFile> files;
  for (const LiveFile& data : live.data)
    files.push_back({FileTask::Of(table_, *data, deletes.For(*data)), earliest[data]});
  return files;
}

std::vector<FileChange> ScanPlanner::Changes(const Snapshot& before, const Snapshot& after,
                                             ManifestCache& cache) {
  const LiveFiles old_files = cache.FilesOf(table_, before);
  const LiveFiles new_files = cache.FilesOf(table_, after);
  const DeleteIndex old_deletes(table_, old_files.deletes);
  const DeleteIndex new_deletes(table_, new_files.deletes);
  // A file that is listed twice has its rows twice.
  std::multimap<std::string_view, const ManifestEntry*> unmatched;
  for (const LiveFile& data : old_files.data) unmatched.emplace(data->file.path, data.get());

  std::vector<FileChange> changes;
  const auto compare = [&](const ManifestEntry* old_file, const ManifestEntry* new_file) {
    const auto old_own = old_file != nullptr ? old_deletes.For(*old_file) : std::vector<LiveFile>();
    const auto new_own = new_file != nullptr ? new_deletes.For(*new_file) : std::vector<LiveFile>();
    if (old_file != nullptr && new_file != nullptr && HaveSameFiles(old_own, new_own)) return;
    if (!MayHold((old_file != nullptr ? old_file : new_file)->file.partition)) {
      ++skipped_.by_partition;
      return;
    }
    FileChange& change = changes.emplace_back();
    if (old_file != nullptr) change.before = FileTask::Of(table_, *old_file, old_own);
    if (new_file != nullptr) change.after = FileTask::Of(table_, *new_file, new_own);
  };
  for (const LiveFile& data : new_files.data) {
    const auto old_file = unmatched.extract(data->file.path);
    compare(old_file ? old_file.mapped() : nullptr, data.get());
  }
  for (const auto& [path, data] : unmatched) compare(data, nullptr);
  return changes;
}

}  // namespace moulin::iceberg
