#include "iceberg/delete_index.h"

#include <algorithm>

#include "iceberg/single_value.h"

namespace moulin::iceberg {

DeleteIndex::DeleteIndex(const TableMetadata& table, const std::vector<LiveFile>& deletes)
    : table_(table) {
  for (const LiveFile& entry : deletes) {
    const DataFile& file = entry->file;
    if (!file.referenced_data_file.empty()) {
      std::vector<LiveFile>& own = by_data_file_[file.referenced_data_file];
      own.insert(file.content_offset ? own.begin() : own.end(), entry);
    } else if (file.content == Content::kEqualityDeletes &&
               table.SpecById(file.partition.spec_id).IsUnpartitioned()) {
      global_.push_back(entry);
    } else {
      by_partition_[file.partition].push_back(entry);
    }
  }
}

std::vector<LiveFile> DeleteIndex::For(const ManifestEntry& data) const {
  std::vector<LiveFile> found;
  const auto consider = [&](const std::vector<LiveFile>& candidates) {
    for (const LiveFile& each : candidates) {
      const bool applies =
          each->file.content == Content::kEqualityDeletes
              ? data.sequence_number < each->sequence_number && MayShareKeys(data.file, each->file)
              : data.sequence_number <= each->sequence_number;
      if (applies) found.push_back(each);
    }
  };
  if (const auto own = by_data_file_.find(data.file.path); own != by_data_file_.end())
    consider(own->second);
  if (const auto near = by_partition_.find(data.file.partition); near != by_partition_.end())
    consider(near->second);
  consider(global_);
  return found;
}

bool DeleteIndex::MayShareKeys(const DataFile& data, const DataFile& deletes) const {
  return std::ranges::all_of(deletes.equality_ids, [&](int id) {
    const NestedField* field = table_.FindFieldEver(id);
    // Nulls and NaN match each other, and lie outside the bounds.
    const auto lacks_nulls = [&](const DataFile& file) {
      const auto count = file.null_counts.find(id);
      return count != file.null_counts.end() && count->second.integer() == 0;
    };
    if (field == nullptr || field->type.IsFloating() ||
        !(lacks_nulls(data) || lacks_nulls(deletes)))
      return true;
    const auto ends_before = [&](const DataFile& first, const DataFile& second) {
      const Value end = BoundIn(first.upper_bounds, id, field->type);
      const Value start = BoundIn(second.lower_bounds, id, field->type);
      return !end.is_null() && !start.is_null() && end.IsBefore(start);
    };
    return !ends_before(data, deletes) && !ends_before(deletes, data);
  });
}

}  // namespace moulin::iceberg
