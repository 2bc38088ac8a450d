#include <algorithm>

#include "base/error.h"
#include "iceberg/data_reader.h"
#include "iceberg/file_index.h"
#include "iceberg/maintenance/maintenance.h"

namespace moulin::iceberg {
namespace {

constexpr int kBatchRows = 8192;
constexpr int64_t kTinyBytes = 1 << 20;

// One more file of the index. It takes over the live filters of some of the others.
class IndexUpdate {
 public:
  IndexUpdate(const Maintenance& maintenance, const TableMetadata& table, const Snapshot& host,
              ParquetFields columns)
      : maintenance_(maintenance),
        storage_(maintenance.table.storage()),
        table_(table),
        host_(host),
        columns_(std::move(columns)) {
    // The index is the table's, so it keeps what any branch needs.
    for (const auto& [name, ref] : table.refs()) {
      if (ref.is_tag) continue;
      for (const LiveFile& data : maintenance.cache.FilesOf(table, *table.FindRef(name)).data) {
        if (data->file.format == "PARQUET") live_.emplace(data->file.path, data);
      }
    }
  }

  int64_t Run(const std::set<int64_t>& expiring) {
    ReadSegments();
    std::vector<LiveFile> unindexed;
    for (const auto& [path, data] : live_) {
      if (std::ranges::any_of(columns_,
                              [&](auto& column) { return !indexed_.contains({path, column.id}); }))
        unindexed.push_back(data);
    }
    const auto must_go = [&](const Segment& segment) {
      return expiring.contains(segment.file.snapshot_id) || segment.live_bytes == 0;
    };
    if (unindexed.empty() && std::ranges::none_of(segments_, must_go)) return 0;

    StatisticsFile index{host_.id, table_.MetadataPath(NewIndexName(
                                       columns_, maintenance_.table.environment().make_random()))};
    std::vector<StatisticsFile> replaced;
    try {
      PuffinWriter writer(storage_.Create(index.path));
      for (const LiveFile& data : unindexed) Index(*data, writer);
      // As with data files, only those of a like size are joined.
      std::ranges::sort(segments_, {}, &Segment::live_bytes);
      for (const Segment& segment : segments_) {
        if (!must_go(segment) && segment.file.snapshot_id != host_.id &&
            segment.live_bytes > std::max(kTinyBytes, 2 * writer.size())) {
          continue;
        }
        Copy(segment, writer);
        replaced.push_back(segment.file);
      }
      index.footer_bytes = writer.Close();
      index.bytes = writer.size();
    } catch (...) {
      storage_.Discard(index.path);
      throw;
    }
    Commit(index, replaced);
    return std::ssize(unindexed);
  }

 private:
  struct Segment {
    StatisticsFile file;
    std::vector<PuffinBlob> live_blobs;
    int64_t live_bytes = 0;
  };

  void ReadSegments() {
    for (const StatisticsFile& file : table_.statistics()) {
      if (!IsIndex(file)) continue;
      Segment& segment = segments_.emplace_back(file);
      std::vector<PuffinBlob> blobs;
      try {
        blobs = ReadPuffinFooter(*storage_.Open(file.path), file.footer_bytes);
      } catch (const Error& error) {
        // What was lost or damaged is made again.
        if (error.kind() == ErrorKind::kRetryable) throw;
      }
      for (PuffinBlob& blob : blobs) {
        const std::string& path = blob.properties[kIndexedFileKey];
        if (!live_.contains(path) || blob.fields.size() != 1 ||
            std::ranges::count(columns_, blob.fields[0], &ParquetField::id) == 0 ||
            !indexed_.emplace(path, blob.fields[0]).second) {
          continue;
        }
        segment.live_bytes += blob.length;
        segment.live_blobs.push_back(std::move(blob));
      }
    }
  }

  void Index(const ManifestEntry& data, PuffinWriter& writer) const {
    const std::string& path = data.file.path;
    const FileTask task = FileTask::Of(table_, data, {});
    for (const ParquetField& column : columns_) {
      if (indexed_.contains({path, column.id})) continue;
      MemoryCharge charge(maintenance_.table.environment().memory);
      charge.Set(8 * data.file.rows);
      IndexFilterBuilder filter;
      const auto file = OpenWhole(maintenance_.table.storage(), {path}, task, {column});
      while (const std::optional<Batch> batch = file->Next(kBatchRows)) {
        maintenance_.CheckCancelled();
        filter.Add(column.type, batch->columns[0]);
      }
      writer.Add(
          {kIndexBlobType, {column.id}, {{kIndexedFileKey, path}}, host_.id, host_.sequence_number},
          filter.Finish(path));
    }
  }

  void Copy(const Segment& segment, PuffinWriter& writer) const {
    if (segment.live_blobs.empty()) return;
    const std::unique_ptr<InputFile> file = storage_.Open(segment.file.path);
    for (const PuffinBlob& blob : segment.live_blobs)
      writer.Add(blob, ReadBlob(*file, blob.offset, blob.length));
  }

  void Commit(const StatisticsFile& index, const std::vector<StatisticsFile>& replaced) const {
    const auto is_replaced = [&](const StatisticsFile& file) {
      return std::ranges::count(replaced, file.path, &StatisticsFile::path) > 0;
    };
    maintenance_.Retry([&](const TableMetadata& now) {
      if (std::ranges::count(now.statistics(), index.path, &StatisticsFile::path) > 0) return true;
      TableChange change{.statistics = index};
      bool has_room = now.FindSnapshot(host_.id) != nullptr;
      for (const StatisticsFile& file : now.statistics()) {
        if (file.snapshot_id == host_.id) {
          has_room &= is_replaced(file) || file.is_of_partitions;
        } else if (is_replaced(file)) {
          change.removed_statistics.push_back(file.snapshot_id);
        }
      }
      if (!has_room)
        throw RetryableError("Another writer took the snapshot for the index meanwhile.");
      return maintenance_.table.Commit(now, change);
    });
    for (const StatisticsFile& file : replaced) storage_.Discard(file.path);
  }

  const Maintenance& maintenance_;
  Storage& storage_;
  const TableMetadata& table_;
  const Snapshot& host_;
  const ParquetFields columns_;
  std::map<std::string, LiveFile> live_;
  std::vector<Segment> segments_;
  std::set<std::pair<std::string, int>> indexed_;
};

}  // namespace

int64_t UpdateIndex(const Maintenance& maintenance, const std::set<int64_t>& expiring) {
  const TableMetadata table = maintenance.table.Load();
  const OptionMap properties = table.PropertiesUnder(maintenance.options);
  ParquetFields columns = IndexedColumns(table.schema(), properties);
  if (columns.empty()) return 0;
  // A snapshot has room for one statistics file, and another engine's is left alone.
  for (const Snapshot* snapshot : table.History(maintenance.branch)) {
    const bool is_taken = std::ranges::any_of(table.statistics(), [&](const StatisticsFile& file) {
      return file.snapshot_id == snapshot->id && !file.is_of_partitions && !IsIndex(file);
    });
    if (!is_taken && !expiring.contains(snapshot->id))
      return IndexUpdate(maintenance, table, *snapshot, std::move(columns)).Run(expiring);
  }
  return 0;
}

}  // namespace moulin::iceberg
