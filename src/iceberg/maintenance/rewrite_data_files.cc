#include <algorithm>
#include <map>
#include <span>

#include "iceberg/data_reader.h"
#include "iceberg/delete_index.h"
#include "iceberg/maintenance/rewrite.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

constexpr int kBatchRows = 8192;
// A file this small costs more to open than to rewrite.
constexpr int64_t kTinyBytes = 1 << 20;
constexpr double kDeletedShareToRewrite = 0.3;

// The data files that become one.
using Group = std::vector<LiveFile>;

class GroupPlanner {
 public:
  GroupPlanner(const DeleteIndex& deletes, const RewriteOptions& options, int64_t target_bytes)
      : deletes_(deletes), options_(options), target_bytes_(target_bytes) {}

  void Plan(std::vector<LiveFile> partition) {
    std::ranges::stable_sort(partition, {},
                             [](const LiveFile& entry) { return entry->file.bytes; });
    const size_t joined = CountWorthJoining(partition);
    Group chosen;
    for (size_t i = 0; i < partition.size(); ++i) {
      if (i < joined || IsWorthPurging(*partition[i])) chosen.push_back(partition[i]);
    }
    // Rows that came together stay together, which keeps the files' bounds narrow.
    std::ranges::stable_sort(chosen, {}, &ManifestEntry::sequence_number);
    for (auto next = chosen.begin(); next != chosen.end();) {
      Group group;
      int64_t bytes = 0;
      do {
        bytes += group.emplace_back(*next++)->file.bytes;
      } while (next != chosen.end() && bytes + (*next)->file.bytes <= target_bytes_);
      if (group.size() == 1 && !IsWorthPurging(*group[0])) continue;
      if (bytes > options_.max_bytes - total_bytes) continue;
      total_bytes += bytes;
      groups.push_back(std::move(group));
    }
  }

  std::vector<Group> groups;
  int64_t total_bytes = 0;

 private:
  // A file is joined only with files that add half as much again. So a row is rewritten once for
  // each size that it grows through, and not each time.
  size_t CountWorthJoining(const std::vector<LiveFile>& by_size) const {
    size_t count = 0;
    int64_t smaller_bytes = 0;
    for (size_t i = 0; i < by_size.size() && by_size[i]->file.bytes < target_bytes_ / 4 * 3; ++i) {
      const int64_t bytes = by_size[i]->file.bytes;
      if (options_.is_thorough || bytes <= std::max(kTinyBytes, 2 * smaller_bytes)) count = i + 1;
      smaller_bytes += bytes;
    }
    return options_.is_thorough || static_cast<int64_t>(count) >= options_.min_input_files ? count
                                                                                           : 0;
  }

  bool IsWorthPurging(const ManifestEntry& data) const {
    int64_t deleted_rows = 0;
    for (const LiveFile& entry : deletes_.For(data)) {
      if (options_.is_thorough) return true;
      if (!entry->file.referenced_data_file.empty()) deleted_rows += entry->file.rows;
    }
    return deleted_rows > 0 && static_cast<double>(deleted_rows) >=
                                   kDeletedShareToRewrite * static_cast<double>(data.file.rows);
  }

  const DeleteIndex& deletes_;
  const RewriteOptions& options_;
  int64_t target_bytes_;
};

ParquetFields AllColumns(const TableMetadata& table) {
  ParquetFields fields = table.schema().BindForWriting(table.schema().ToSql());
  for (ParquetField& field : fields) field.must_be_exact = true;
  if (table.format_version() >= 3) {
    for (const auto& [name, id] : {std::pair("_row_id", kRowIdId),
                                   std::pair("_last_updated_sequence_number", kLastUpdatedId)}) {
      fields.push_back({.name = name, .type = Type::BigInt(), .id = id, .mapped_names = {name}});
    }
  }
  return fields;
}

// The nulls become `first`, plus `step` for each row before.
Column Inherit(const Column& stored, int64_t first, int64_t step) {
  ColumnBuilder values(Layout::kInt64);
  for (int row = 0; row < stored.size(); ++row)
    values.Append(stored.IsNull(row) ? first + step * row : stored.At<int64_t>(row));
  return values.Finish();
}

// A row keeps its id and the number of its last change, which until now its place implied.
void FillInLineage(const ManifestEntry& data, int64_t position, Batch& batch) {
  if (!data.file.first_row_id) return;
  const auto lineage = std::span(batch.columns).last<2>();
  lineage[0] = Inherit(lineage[0], *data.file.first_row_id + position, 1);
  lineage[1] = Inherit(lineage[1], *data.sequence_number, 0);
}

class Compaction {
 public:
  Compaction(const Maintenance& maintenance, const TableMetadata& table)
      : maintenance_(maintenance),
        table_(table),
        files_(maintenance.cache.FilesOf(table, *table.FindRef(maintenance.branch))),
        deletes_(table, files_.deletes),
        reader_(maintenance.table.environment(), table),
        columns_(AllColumns(table)) {}

  RewriteResult Run(const RewriteOptions& options) {
    const OptionMap properties = table_.PropertiesUnder(maintenance_.options);
    GroupPlanner planner(deletes_, options, kTargetFileSize.Get(properties).bytes);
    std::map<Partition, std::vector<LiveFile>> partitions;
    for (const LiveFile& data : files_.data) {
      partitions[data->file.partition].push_back(data);
      for (const LiveFile& entry : deletes_.For(*data)) ++users_[entry];
    }
    for (auto& [partition, files] : partitions) planner.Plan(std::move(files));
    const size_t step = (planner.groups.size() + options.max_commits - 1) / options.max_commits;
    for (std::span<const Group> rest = planner.groups; !rest.empty();) {
      const size_t count = std::min(step, rest.size());
      Commit(rest.first(count));
      rest = rest.subspan(count);
    }
    result_.rewritten_bytes = planner.total_bytes;
    return result_;
  }

 private:
  void Commit(std::span<const Group> groups) {
    Rewrite rewrite(maintenance_, table_, files_, "rewrite-data-files");
    for (const Group& group : groups) {
      Join(group, rewrite.factory());
      for (const LiveFile& data : group) {
        rewrite.RelyOn(data);
        rewrite.Remove(data);
        ++result_.rewritten_files;
        for (const LiveFile& entry : deletes_.For(*data)) {
          if (--users_[entry] > 0) continue;
          rewrite.Remove(entry);
          ++result_.removed_delete_files;
        }
      }
    }
    rewrite.Commit();
  }

  void Join(const Group& group, FileFactory& factory) {
    MemoryBudget& memory = maintenance_.table.environment().memory;
    MemoryCharge charge(memory);
    std::unique_ptr<FileWriter> output;
    for (const LiveFile& data : group) {
      const FileTask task = FileTask::Of(table_, *data, deletes_.For(*data));
      const PositionSet deleted = reader_.DeletedRows({data->file.path}, task);
      const auto input = OpenWhole(maintenance_.table.storage(), {data->file.path}, task, columns_);
      int64_t position = 0;
      while (std::optional<Batch> batch = input->Next(kBatchRows)) {
        maintenance_.CheckCancelled();
        if (table_.format_version() >= 3) FillInLineage(*data, position, *batch);
        const Batch live = WithoutRows(*batch, position, deleted);
        position += batch->rows;
        if (live.rows == 0) continue;
        if (!output) output = factory.Create({.partition = data->file.partition}, columns_);
        output->Write(live);
        if (output->buffered_bytes() > memory.limit_bytes() / 8) output->Flush();
        charge.Set(output->buffered_bytes());
      }
    }
    if (!output) return;
    output->Close();
    ++result_.added_files;
  }

  const Maintenance& maintenance_;
  const TableMetadata& table_;
  const LiveFiles files_;
  const DeleteIndex deletes_;
  DataReader reader_;
  const ParquetFields columns_;
  // For each delete file, how many data files that are not yet rewritten it applies to.
  std::map<LiveFile, int64_t> users_;
  RewriteResult result_;
};

}  // namespace

RewriteResult RewriteDataFiles(const Maintenance& maintenance, const RewriteOptions& options) {
  const TableMetadata table = maintenance.table.Load();
  if (table.FindRef(maintenance.branch) == nullptr) return {};
  return Compaction(maintenance, table).Run(options);
}

}  // namespace moulin::iceberg
