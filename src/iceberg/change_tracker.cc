#include "iceberg/change_tracker.h"

#include "data/row_codec.h"

namespace moulin::iceberg {

std::vector<int32_t> ChangeTracker::NumberPartitions(const std::vector<Column>& keys, int rows) {
  std::vector<int32_t> numbers =
      keys.empty() ? std::vector<int32_t>(rows) : partition_keys_.Add(EncodeRows(keys, rows));
  for (int row = 0; row < rows; ++row) {
    if (numbers[row] < std::ssize(partitions_)) continue;
    PartitionRows& partition = partitions_.emplace_back();
    for (const Column& column : keys) partition.keys.push_back(ValueAt(column, row));
  }
  return numbers;
}

ChangeTracker::Outcome ChangeTracker::Apply(const Batch& batch,
                                            const std::vector<Column>& partition_keys) {
  Outcome outcome;
  const std::vector<int32_t> keys =
      keys_.Add(EncodeRows(Pick(batch.columns, rules_.key_columns), batch.rows));
  for (int row = 0; row < batch.rows; ++row) {
    // Only a key's first change concerns earlier commits.
    if (keys[row] == std::ssize(places_)) {
      places_.emplace_back();
      const RowKind kind = batch.KindAt(row);
      const bool knows_partition =
          rules_.key_settles_partition || (!rules_.is_upsert && IsRetraction(kind));
      if (rules_.is_upsert || rules_.may_hold_inserts || kind != RowKind::kInsert)
        (knows_partition ? outcome.deleted_in_partition : outcome.deleted_everywhere)
            .push_back(row);
    }
    Place& place = places_[keys[row]];
    if (place.partition != Place::kNowhere)
      partitions_[place.partition].replaced.Add(place.ordinal);
    place = {.last_row = row};
  }
  const std::vector<int32_t> partitions = NumberPartitions(partition_keys, batch.rows);
  for (int row = 0; row < batch.rows; ++row) {
    Place& place = places_[keys[row]];
    if (place.last_row != row || IsRetraction(batch.KindAt(row))) continue;
    place.partition = partitions[row];
    place.ordinal = partitions_[place.partition].count++;
    outcome.written.push_back(row);
  }
  charge_.Set(keys_.ByteSize() + static_cast<int64_t>(places_.capacity() * sizeof(Place)));
  return outcome;
}

}  // namespace moulin::iceberg
