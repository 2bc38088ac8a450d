#include "connectors/iceberg/iceberg_source.h"

#include "base/error.h"
#include "base/text.h"
#include "connectors/iceberg/filter_ranges.h"
#include "connectors/slice_reader.h"
#include "connectors/split_queue.h"
#include "iceberg/data_reader.h"
#include "iceberg/scan.h"

namespace moulin {
namespace {

using iceberg::TableMetadata;

constexpr std::string_view kFormat = "iceberg-enumerator";
constexpr int kVersion = 1;
constexpr int64_t kMinSplitBytes = 8 << 20;

const Option<int64_t> kSnapshotId({
    .key = "snapshot-id",
    .description = "Read the table as it was in this snapshot.",
});
const Option<int64_t> kAsOfTimestamp({
    .key = "as-of-timestamp",
    .description = "Read the table as it was at this time, in milliseconds since 1970.",
});
const Option<std::string> kTag({
    .key = "tag",
    .description = "Read the snapshot that has this tag.",
});
const Option<ByteSize> kSplitSize({
    .key = "split-size",
    .description = "Share large files out between readers in parts of about this size. The default "
                   "is one reader's share of the table.",
    .minimum = 1024,
});
const Option<std::string> kStreaming({
    .key = "streaming",
    .default_text = "false",
    .description = "A read covers one snapshot, and then ends.",
    .choices = {"false"},
});

// Null for a table with no rows yet.
const iceberg::Snapshot* ChooseSnapshot(const IcebergTable& table, const TableMetadata& metadata) {
  const OptionMap& options = table.options();
  const auto required = [&](const iceberg::Snapshot* snapshot, const OptionSpec& option) {
    if (snapshot != nullptr) return snapshot;
    throw UserError("The Iceberg table {} has no snapshot for '{}' = '{}'.", table.id().ToString(),
                    option.key, options.at(option.key));
  };
  if (const auto id = kSnapshotId.Find(options))
    return required(metadata.FindSnapshot(id), kSnapshotId);
  if (const auto tag = kTag.Find(options)) return required(metadata.FindRef(*tag), kTag);
  if (const auto millis = kAsOfTimestamp.Find(options)) {
    return required(metadata.FindCurrentAt(*millis), kAsOfTimestamp);
  }
  const std::string branch = kIcebergBranch.Get(options);
  const iceberg::Snapshot* head = metadata.FindRef(branch);
  return branch == iceberg::kMainBranch ? head : required(head, kIcebergBranch);
}

struct IcebergScan {
  ParquetFields Bind(const TableMetadata& metadata) const {
    return table.PlannedSchema(metadata).Bind(request.columns);
  }

  IcebergTable table;
  ScanRequest request;
};

// The snapshot is chosen and planned once. After that, the splits are all that there is.
class IcebergEnumerator final : public SplitQueue {
 public:
  IcebergEnumerator(const IcebergScan& scan, const SubtaskContext& context,
                    const std::optional<std::string>& state) {
    if (state) {
      ByteReader reader(Unseal(kFormat, kVersion, *state, scan.table.id().ToString()).payload);
      ReadSplits(reader);
    } else {
      Plan(scan, context);
    }
  }

  std::string Snapshot() const override {
    ByteWriter writer;
    WriteSplits(writer);
    return Seal(kFormat, kVersion, writer.Finish());
  }

 private:
  void Plan(const IcebergScan& scan, const SubtaskContext& context) {
    const std::unique_ptr<iceberg::Table> table = scan.table.Connect(context.environment);
    const TableMetadata metadata = table->Load();
    scan.table.RefuseUnknownOptions(metadata);
    const ParquetFields columns = scan.Bind(metadata);
    const iceberg::Snapshot* snapshot = ChooseSnapshot(scan.table, metadata);
    if (snapshot == nullptr) return;
    const auto files = iceberg::PlanScan(table->storage(), metadata, *snapshot,
                                         RangesOf(scan.request.filters, columns));
    int64_t total_bytes = 0;
    for (const iceberg::ScanFile& file : files) total_bytes += file.bytes;
    const ByteSize share{std::max(total_bytes / context.parallelism, kMinSplitBytes)};
    const int64_t split_bytes = kSplitSize.Find(scan.table.options()).value_or(share).bytes;
    for (const iceberg::ScanFile& file : files) {
      ByteWriter writer;
      file.task.WriteTo(writer.Bytes(metadata.uuid()));
      const std::string details = writer.Finish();
      for (const FileSlice& slice : CutIntoSlices(file.path, file.bytes, split_bytes)) {
        Add(SliceSplit{slice, details}.Encode());
      }
    }
  }
};

class IcebergReader final : public SliceReader {
 public:
  IcebergReader(std::shared_ptr<const IcebergScan> scan, const SubtaskContext& context)
      : SliceReader(scan->request.columns, context.batch_rows),
        scan_(std::move(scan)),
        environment_(context.environment) {}

 private:
  std::unique_ptr<FileReader> Open(const SliceSplit& split) override {
    const IcebergTable& table = scan_->table;
    if (!files_) {
      table_ = table.Connect(environment_);
      files_.emplace(table_->environment(), metadata_.emplace(table_->Load()));
    }
    ByteReader details(split.details);
    if (details.Bytes() != metadata_->uuid()) {
      throw UserError(
          "The Iceberg table {} was replaced while it was read. Start over with --fresh.",
          table.id().ToString());
    }
    return files_->Open(split.slice, iceberg::FileTask::ReadFrom(details), scan_->Bind(*metadata_));
  }

  std::shared_ptr<const IcebergScan> scan_;
  const Environment& environment_;
  std::unique_ptr<iceberg::Table> table_;
  std::optional<TableMetadata> metadata_;
  std::optional<iceberg::DataReader> files_;
};

class IcebergSource final : public Source {
 public:
  explicit IcebergSource(IcebergScan scan)
      : scan_(std::make_shared<IcebergScan>(std::move(scan))) {}

  bool bounded() const override { return true; }

  std::optional<int64_t> EstimateBytes(const Environment& environment) const override {
    const auto metadata = scan_->table.Connect(environment)->metastore().Find(scan_->table.id());
    const iceberg::Snapshot* snapshot =
        metadata ? ChooseSnapshot(scan_->table, *metadata) : nullptr;
    if (snapshot == nullptr) return std::nullopt;
    const auto total = snapshot->summary.find("total-files-size");
    return total == snapshot->summary.end() ? std::nullopt : ParseInt64(total->second);
  }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(
      const SubtaskContext& context, const std::optional<std::string>& state) const override {
    return std::make_unique<IcebergEnumerator>(*scan_, context, state);
  }

  std::unique_ptr<SourceReader> CreateReader(const SubtaskContext& context) const override {
    return std::make_unique<IcebergReader>(scan_, context);
  }

 private:
  std::shared_ptr<const IcebergScan> scan_;
};

}  // namespace

OptionSpecs IcebergSourceOptions() {
  return {&kSnapshotId, &kAsOfTimestamp, &kTag, &kSplitSize, &kStreaming};
}

std::shared_ptr<const Source> MakeIcebergSource(IcebergTable table, const ScanRequest& request) {
  const OptionMap& options = table.options();
  if (kSnapshotId.IsSet(options) + kAsOfTimestamp.IsSet(options) + kTag.IsSet(options) +
          kIcebergBranch.IsSet(options) >
      1) {
    throw UserError("Give at most one of '{}', '{}', '{}' and '{}'.", kSnapshotId.key,
                    kAsOfTimestamp.key, kTag.key, kIcebergBranch.key);
  }
  return std::make_shared<IcebergSource>(IcebergScan{std::move(table), request});
}

}  // namespace moulin
