#include "connectors/iceberg/iceberg_split.h"

#include <algorithm>

namespace moulin {
namespace {

using iceberg::FileTask;

constexpr std::string_view kFormat = "iceberg-split";
constexpr int kVersion = 1;
constexpr int64_t kMinSplitBytes = 8 << 20;
constexpr int64_t kMaxSplitBytes = 128 << 20;
// So that no reader is left long with the last one.
constexpr int64_t kSplitsPerReader = 4;

}  // namespace

PlanningMark PlanningMark::ReadFrom(ByteReader& reader) {
  PlanningMark mark{reader.Int()};
  if (reader.Int() != 0) mark.snapshot_id = reader.Int();
  return mark;
}

void PlanningMark::WriteTo(ByteWriter& writer) const {
  writer.Int(ordinal).Int(snapshot_id.has_value());
  if (snapshot_id) writer.Int(*snapshot_id);
}

IcebergSplit IcebergSplit::Decode(const Split& split) {
  ByteReader reader(Unseal(kFormat, kVersion, split.state, split.id).payload);
  IcebergSplit decoded{.id = split.id};
  decoded.table_uuid = reader.Bytes();
  decoded.columns_digest = reader.Int();
  decoded.mark = PlanningMark::ReadFrom(reader);
  for (int64_t* number : {&decoded.earliest_millis, &decoded.rows_left, &decoded.position.step,
                          &decoded.position.row}) {
    *number = reader.Int();
  }
  for (int64_t count = reader.Int(); count > 0; --count) {
    Part& part = decoded.parts.emplace_back(FileSlice::ReadFrom(reader));
    part.task = FileTask::ReadFrom(reader);
  }
  for (int64_t count = reader.Int(); count > 0; --count) {
    iceberg::FileChange& change = decoded.changes.emplace_back();
    for (std::optional<FileTask>* task : {&change.before, &change.after}) {
      if (reader.Int() != 0) *task = FileTask::ReadFrom(reader);
    }
  }
  return decoded;
}

Split IcebergSplit::Encode() const {
  ByteWriter writer;
  mark.WriteTo(writer.Bytes(table_uuid).Int(columns_digest));
  writer.Int(earliest_millis).Int(rows_left).Int(position.step).Int(position.row);
  writer.Int(std::ssize(parts));
  for (const Part& part : parts) {
    part.slice.WriteTo(writer);
    part.task.WriteTo(writer);
  }
  writer.Int(std::ssize(changes));
  for (const iceberg::FileChange& change : changes) {
    for (const std::optional<FileTask>* task : {&change.before, &change.after}) {
      writer.Int(task->has_value());
      if (*task) (*task)->WriteTo(writer);
    }
  }
  return {id, Seal(kFormat, kVersion, writer.Finish())};
}

std::vector<IcebergSplit> PackFiles(const std::vector<iceberg::ScanFile>& files, SplitSizes sizes,
                                    int readers) {
  const auto weight_of = [&](int64_t bytes) { return std::max(bytes, sizes.open_cost_bytes); };
  int64_t total = 0;
  for (const iceberg::ScanFile& file : files)
    total += std::min(weight_of(file.task.file.bytes), INT64_MAX - total);
  const int64_t target = sizes.target_bytes.value_or(
      std::clamp(total / readers / kSplitsPerReader, kMinSplitBytes, kMaxSplitBytes));
  std::vector<IcebergSplit> splits;
  std::vector<int64_t> room;
  for (const iceberg::ScanFile& file : files) {
    const iceberg::StoredFile& stored = file.task.file;
    for (FileSlice& slice : CutIntoSlices(stored.path, stored.bytes, target)) {
      const int64_t weight = weight_of(std::min(slice.end, stored.bytes) - slice.begin);
      size_t chosen = std::max<int64_t>(std::ssize(splits) - sizes.lookback, 0);
      while (chosen < splits.size() && room[chosen] < weight) ++chosen;
      if (chosen == splits.size()) {
        splits.emplace_back();
        room.push_back(target);
      }
      room[chosen] -= weight;
      splits[chosen].parts.push_back({std::move(slice), file.task});
    }
  }
  return splits;
}

}  // namespace moulin
