#include "connectors/filesystem/file_sink.h"

#include "base/error.h"
#include "connectors/filesystem/file_committer.h"
#include "connectors/filesystem/file_table.h"
#include "formats/fanout_writer.h"

namespace moulin {
namespace {

const Option<ByteSize> kFileSize({
    .key = "sink.rolling-policy.file-size",
    .default_text = "128 mb",
    .description = "Start another file once one is this large. Every checkpoint also ends files.",
    .minimum = 1,
});
const Option<Duration> kRolloverInterval({
    .key = "sink.rolling-policy.rollover-interval",
    .default_text = "30 min",
    .description = "The longest time over which one file takes rows.",
    .minimum = 1,
});
const Option<Duration> kInactivityInterval({
    .key = "sink.rolling-policy.inactivity-interval",
    .default_text = "30 min",
    .description = "Start other files after no rows have come for this long.",
    .minimum = 1,
});
const Option<Duration> kCheckInterval({
    .key = "sink.rolling-policy.check-interval",
    .default_text = "1 min",
    .description = "The longest wait between checks of those times. Moulin checks at each write.",
    .minimum = 1,
});

struct FileWritePlan {
  FileTable table;
  OutputFormat output;
  // Positions in the batches that the sink is given.
  std::vector<int> stored_columns;
  std::vector<int> partition_columns;
  int64_t file_bytes;
  Duration rollover_interval;
  Duration inactivity_interval;
};

class FileSinkWriter final : public SinkWriter {
 public:
  FileSinkWriter(std::shared_ptr<const FileWritePlan> plan, const SubtaskContext& context)
      : plan_(std::move(plan)),
        environment_(context.environment),
        // Names sort in the order of writing, which is the order that changelogs are read in.
        name_prefix_(fmt::format("part-{:013}-{}-{}", environment_.clock.NowMillis(),
                                 environment_.make_random().Uuid(), context.subtask)),
        files_(
            environment_.memory,
            {.file_bytes = plan_->file_bytes,
             .buffer_bytes = FanoutWriter::BufferShare(environment_.memory, context.parallelism)},
            [this](const Value::List& partition) { return Open(partition); }) {}

  ~FileSinkWriter() override {
    for (const std::string& path : paths_) environment_.storage.Discard(HiddenPathOf(path));
  }

  void Write(const Batch& batch) override {
    const int64_t now = environment_.clock.NowMillis();
    if (first_write_millis_ && (now - *first_write_millis_ >= plan_->rollover_interval.count() ||
                                now - last_write_millis_ >= plan_->inactivity_interval.count())) {
      CloseFiles();
    }
    first_write_millis_ = first_write_millis_.value_or(now);
    last_write_millis_ = now;
    files_.Write(batch.Select(plan_->stored_columns),
                 Pick(batch.columns, plan_->partition_columns));
  }

  std::vector<std::string> PrepareCommit() override {
    CloseFiles();
    return std::exchange(paths_, {});
  }

 private:
  std::unique_ptr<FileWriter> Open(const Value::List& partition) {
    const std::string folder =
        JoinPath(plan_->table.root, plan_->table.partitions.ToPath(partition));
    paths_.push_back(JoinPath(folder, fmt::format("{}-{:08}", name_prefix_, file_count_++)));
    return plan_->output(environment_.storage.Create(HiddenPathOf(paths_.back())));
  }

  void CloseFiles() {
    files_.CloseFiles();
    first_write_millis_.reset();
  }

  std::shared_ptr<const FileWritePlan> plan_;
  const Environment& environment_;
  std::string name_prefix_;
  int64_t file_count_ = 0;
  std::vector<std::string> paths_;
  FanoutWriter files_;
  std::optional<int64_t> first_write_millis_;
  int64_t last_write_millis_ = 0;
};

class FileSink final : public Sink {
 public:
  FileSink(FileWritePlan write_plan, FileCommitPlan commit_plan)
      : write_plan_(std::make_shared<FileWritePlan>(std::move(write_plan))),
        commit_plan_(std::move(commit_plan)) {}

  Changelog accepted_changelog() const override { return write_plan_->table.format->changelog; }
  bool commits() const override { return true; }

  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& context) const override {
    return std::make_unique<FileSinkWriter>(write_plan_, context);
  }

  std::unique_ptr<Committer> CreateCommitter(
      const SubtaskContext& context, const std::optional<std::string>& state) const override {
    return MakeFileCommitter(context.environment.storage, commit_plan_, state);
  }

 private:
  std::shared_ptr<const FileWritePlan> write_plan_;
  FileCommitPlan commit_plan_;
};

std::vector<int> PositionsOf(const Schema& columns, const Schema& written) {
  std::vector<int> positions;
  for (const Field& column : columns) positions.push_back(*FindField(written, column.name));
  return positions;
}

// A folder that the statement names in full is emptied even if it gets no rows.
std::vector<std::string> NamedFolders(const FileTable& table, const OptionMap& static_partition) {
  Value::List values;
  for (const Field& column : table.partitions.columns()) {
    const auto given = static_partition.find(column.name);
    if (given == static_partition.end()) return {};
    values.push_back(table.partitions.ParseValue(values.size(), given->second));
  }
  return {values.empty() ? table.root : JoinPath(table.root, table.partitions.ToPath(values))};
}

}  // namespace

OptionSpecs FileSinkOptions() {
  return {&kFileSize, &kRolloverInterval, &kInactivityInterval, &kCheckInterval};
}

std::shared_ptr<const Sink> MakeFileSink(const TableUse& use, const WriteRequest& request) {
  const OptionMap& options = use.table.options;
  const FileTable table(use.table);
  const Schema written = use.table.WrittenSchema();
  for (const TableColumn& column : use.table.columns) {
    if (column.kind == TableColumn::Kind::kMetadata && column.is_written()) {
      throw UserError("The metadata column '{}' can't be written. Declare it VIRTUAL.",
                      column.name);
    }
  }
  FileCommitPlan commit_plan{.root = table.root};
  if (request.overwrite) {
    if (use.streaming) {
      throw UserError("INSERT OVERWRITE needs batch mode: SET 'execution.runtime-mode' = 'batch'.");
    }
    commit_plan.overwritten_folders = NamedFolders(table, request.static_partition);
  }
  FileWritePlan write_plan{.table = table,
                           .output = table.format->make_output(table.stored, options),
                           .stored_columns = PositionsOf(table.stored, written),
                           .partition_columns = PositionsOf(table.partitions.columns(), written),
                           .file_bytes = kFileSize.Get(options).bytes,
                           .rollover_interval = kRolloverInterval.Get(options),
                           .inactivity_interval = kInactivityInterval.Get(options)};
  return std::make_shared<FileSink>(std::move(write_plan), std::move(commit_plan));
}

}  // namespace moulin
