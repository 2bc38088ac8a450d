#include <algorithm>
#include <deque>

#include "connectors/iceberg/filter_predicate.h"
#include "connectors/iceberg/iceberg_scan.h"
#include "connectors/iceberg/iceberg_split.h"

namespace moulin {
namespace {

using iceberg::TableMetadata;

bool HasRetractions(const Batch& batch) {
  for (int row = 0; batch.kinds && row < batch.rows; ++row) {
    if (IsRetraction(batch.KindAt(row))) return true;
  }
  return false;
}

class IcebergReader final : public SourceReader {
 public:
  IcebergReader(std::shared_ptr<const IcebergScan> scan, const SubtaskContext& context)
      : scan_(std::move(scan)),
        context_(context),
        no_rows_(BatchBuilder(TypesOf(scan_->request.columns)).Finish()) {}

  bool WantsSplit() const override { return splits_.empty(); }
  void AddSplit(Split split) override { splits_.push_back(IcebergSplit::Decode(split)); }

  ReadResult Read() override {
    if (splits_.empty()) return {};
    IcebergSplit& split = splits_.front();
    if (!metadata_ || split.mark.ordinal != prepared_ordinal_) Prepare(split);
    const std::optional<Batch> batch = split.changes.empty() ? ReadPart(split) : ReadChange(split);
    // A file's rows come in any order. Without statistics, only its end tells anything.
    const bool has_bound = !scan_->options.watermark_column.empty();
    ReadResult result{.split_id = split.id,
                      .batch = batch && batch->rows > 0 ? *batch : no_rows_,
                      .split_finished = !batch,
                      .watermark_cap = batch || has_bound
                                           ? std::max(split.earliest_millis, kMinTime + 1) - 1
                                           : kMaxTime};
    if (!batch) splits_.pop_front();
    return result;
  }

  std::vector<Split> Snapshot() const override {
    std::vector<Split> splits;
    for (const IcebergSplit& split : splits_) splits.push_back(split.Encode());
    return splits;
  }

  void CountSkipped(Skipped& skipped) const override {
    skipped[{"row group", "by statistics"}] += skipped_groups_;
  }

 private:
  // Deleted keys stay loaded only for the files of one snapshot.
  void Prepare(const IcebergSplit& split) {
    files_.reset();
    if (!table_) table_ = scan_->table.Connect(context_.environment);
    if (!metadata_ || split.columns_digest != loaded_digest_) {
      metadata_ = table_->Load();
      scan_->CheckSameTable(split.table_uuid, *metadata_);
      schema_ =
          schema_ ? metadata_->SchemaById(schema_->id) : scan_->table.PlannedSchema(*metadata_);
      columns_ = schema_->Bind(scan_->request.columns);
      wanted_ = PredicateOf(scan_->request.filters, columns_);
      loaded_digest_ = split.columns_digest;
    }
    files_.emplace(table_->environment(), *metadata_);
    prepared_ordinal_ = split.mark.ordinal;
  }

  bool Wants(const RowGroup& group) {
    const bool may_hold = wanted_.MayHold([&](int id, const Type&) { return group.range_of(id); });
    skipped_groups_ += may_hold ? 0 : 1;
    return may_hold;
  }

  std::optional<Batch> ReadPart(IcebergSplit& split) {
    if (split.parts.empty() || split.rows_left == 0) {
      file_.reset();
      return std::nullopt;
    }
    IcebergSplit::Part& part = split.parts.front();
    if (!file_) {
      file_ = files_->Open(part.slice, part.task, columns_,
                           [this](const RowGroup& group) { return Wants(group); });
    }
    std::optional<Batch> batch = file_->Next(context_.batch_rows);
    if (!batch) {
      file_.reset();
      split.parts.pop_front();
      return Batch{};
    }
    part.slice.resume_at = file_->position();
    if (batch->rows > split.rows_left) batch = batch->Slice(0, static_cast<int>(split.rows_left));
    split.rows_left -= batch->rows;
    return batch;
  }

  // Rows are compared by every column, so that a query that is edited to read others finds the
  // same changes before its position.
  iceberg::ChangeReader::Plan PlanChanges(const IcebergSplit& split) const {
    iceberg::ChangeReader::Plan plan{split.changes, columns_, schema_->BindReadable()};
    for (const ParquetField& column : columns_) {
      const auto whole = std::ranges::find(plan.compared, column.id, &ParquetField::id);
      if (whole == plan.compared.end()) {
        plan.compared.push_back(column);
      } else {
        // As it is declared, which may be coarser than it is stored.
        *whole = schema_->Bind(
            {{column.name, scan_->table.use().table.FindColumn(column.name)->type}})[0];
      }
    }
    const std::vector<std::string>& key = scan_->table.use().table.primary_key;
    for (int i = 0; const ParquetField& column : plan.compared) {
      if (key.empty() ? std::ranges::count(schema_->identifier_ids, column.id) > 0
                      : std::ranges::count(key, column.name) > 0) {
        plan.key_columns.push_back(i);
      }
      ++i;
    }
    plan.start = split.position;
    return plan;
  }

  std::optional<Batch> ReadChange(IcebergSplit& split) {
    if (!changes_)
      changes_.emplace(table_->environment(), *metadata_, context_.spill_root, PlanChanges(split));
    std::optional<Batch> batch = changes_->Next(context_.batch_rows);
    if (batch && !scan_->options.is_changelog && HasRetractions(*batch))
      throw scan_->UpdateError(split.mark.snapshot_id.value());
    split.position = changes_->position();
    if (!batch) changes_.reset();
    return batch;
  }

  std::shared_ptr<const IcebergScan> scan_;
  const SubtaskContext context_;
  const Batch no_rows_;
  std::deque<IcebergSplit> splits_;
  std::unique_ptr<iceberg::Table> table_;
  std::optional<TableMetadata> metadata_;
  std::optional<iceberg::TableSchema> schema_;
  ParquetFields columns_;
  iceberg::Predicate wanted_;
  int64_t loaded_digest_ = 0;
  int64_t prepared_ordinal_ = -1;
  std::optional<iceberg::DataReader> files_;
  // One of these is open for the first split.
  std::unique_ptr<FileReader> file_;
  std::optional<iceberg::ChangeReader> changes_;
  int64_t skipped_groups_ = 0;
};

}  // namespace

std::unique_ptr<SourceReader> MakeIcebergReader(std::shared_ptr<const IcebergScan> scan,
                                                const SubtaskContext& context) {
  return std::make_unique<IcebergReader>(std::move(scan), context);
}

}  // namespace moulin
