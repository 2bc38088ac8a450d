#include "operators/over.h"

#include <unordered_map>

#include "operators/batch_queue.h"
#include "operators/emission.h"
#include "operators/encoded_rows.h"
#include "operators/idle_expiry.h"
#include "operators/over_functions.h"

namespace moulin {
namespace {

// Keeps each partition's rows in order. An item's key is the sort key, then the arrival number or,
// if rows can be retracted, the row. Its value is a count, then the row.
class OverOperator : public Operator {
 public:
  OverOperator(const OverSpec& spec, const OperatorSetup& setup, const Emission& emission)
      : spec_(spec),
        setup_(setup),
        expiry_(spec.ttl_millis, layout_, setup.context),
        functions_(spec, setup, layout_),
        schedule_(layout_, emission, spec.keys, setup),
        output_(setup.context.batch_rows) {}

  int64_t NextWakeMillis() const override { return schedule_.NextWakeMillis(); }
  StateTable* state() override { return &schedule_.table(); }

 protected:
  void Store(const Batch& batch, const EntryList& entries) {
    const Column rows = EncodeRows(batch.columns, batch.rows);
    const Column sort_keys =
        EncodeRows(Pick(batch.columns, spec_.order_columns), batch.rows, spec_.orders);
    std::string key;
    for (int row = 0; row < batch.rows; ++row) {
      StateEntry& entry = *entries[row];
      key = spec_.mode == OverMode::kByArrival ? "" : sort_keys.BytesAt(row);
      key += spec_.mode == OverMode::kUpdating ? rows.BytesAt(row)
                                               : OrderedInt(entry[arrivals_]++).view();
      if (IsRetraction(batch.KindAt(row))) {
        entry[rows_].Count(key, -1);
        continue;
      }
      OrderedMap::Item& item = entry[rows_].Emplace(key, 1, rows.BytesAt(row));
      item.set_number(item.number() + 1);
    }
  }

  // Lines up the partition's rows before `end` for the next Compute.
  void AddRun(StateEntry* entry, OrderedMap::Iterator end) {
    const int begin = static_cast<int>(cursors_.size());
    for (auto item = (*entry)[rows_].begin(); item != end; ++item) {
      cursors_.insert(cursors_.end(), item->number(), item->value().data() + sizeof(int64_t));
    }
    runs_.push_back({entry, begin, begin + static_cast<int>((*entry)[finished_]),
                     static_cast<int>(cursors_.size())});
  }

  Batch Compute() {
    const Batch rows{static_cast<int>(cursors_.size()), DecodeRows(setup_.inputs[0], cursors_)};
    cursors_.clear();
    return functions_.Compute(rows, runs_);
  }

  const OverSpec spec_;
  const OperatorSetup setup_;
  StateLayout layout_;
  const StateField<OrderedMap> rows_ = layout_.Add<OrderedMap>();
  const StateField<int64_t> arrivals_ = layout_.Add<int64_t>();
  // How many leading rows have had their results, and are kept only to be looked back at.
  const StateField<int64_t> finished_ = layout_.Add<int64_t>();
  IdleExpiry expiry_;
  OverFunctions functions_;
  ScheduledTable schedule_;
  std::vector<const char*> cursors_;
  std::vector<OverRun> runs_;
  BatchQueue output_;
};

// Gives each row its results once.
class AppendingOverOperator final : public OverOperator {
 public:
  using OverOperator::OverOperator;

  void Push(int /*input*/, Batch batch) override {
    const EntryList entries = schedule_.Resolve(batch);
    expiry_.NoteUse(entries);
    Store(batch, entries);
    if (spec_.mode != OverMode::kByArrival) return;
    for (StateEntry* entry : schedule_.table().Distinct(entries))
      AddRun(entry, (*entry)[rows_].end());
    Finish();
  }

  std::optional<Batch> Pull() override {
    if (!output_.empty()) return output_.Pop();
    while (std::ssize(cursors_) < setup_.context.batch_rows) {
      StateEntry* entry = schedule_.NextDue();
      if (entry == nullptr) break;
      OrderedMap::Iterator end = (*entry)[rows_].begin();
      while (end != (*entry)[rows_].end() &&
             (spec_.mode == OverMode::kAtEnd || TimeOf(*end) <= setup_.context.watermark))
        ++end;
      AddRun(entry, end);
    }
    if (runs_.empty()) return std::nullopt;
    Finish();
    return output_.empty() ? Batch{} : output_.Pop();
  }

 private:
  // In order by time, a key is the marker of a value that is present, then the time.
  static int64_t TimeOf(const OrderedMap::Item& item) {
    return OrderedInt::Decode(item.key().data() + 1);
  }

  void Finish() {
    output_.Push(Compute());
    for (const OverRun& run : std::exchange(runs_, {})) {
      if (spec_.mode == OverMode::kAtEnd || spec_.calls.empty()) {
        if (run.end - run.begin == (*run.partition)[rows_].size()) {
          schedule_.table().Erase(run.partition);
          continue;
        }
      }
      Trim(run);
    }
  }

  void Trim(const OverRun& run) {
    OrderedMap& rows = (*run.partition)[rows_];
    // A run without new rows shows nothing about what is still needed.
    const int keep_from = run.first_new == run.end ? run.begin : run.keep_from;
    OrderedMap::Iterator position = rows.begin();
    for (int row = run.begin; row < keep_from; ++row) ++position;
    rows.EraseBefore(position);
    (*run.partition)[finished_] = run.end - keep_from;
    if (spec_.mode != OverMode::kByTime) return;
    position = rows.begin();
    for (int row = keep_from; row < run.end; ++row) ++position;
    if (position != rows.end()) return schedule_.table().SetTimer(run.partition, TimeOf(*position));
    expiry_.Review(schedule_.table(), run.partition);
  }
};

class UpdatingOverOperator final : public OverOperator {
 public:
  using OverOperator::OverOperator;

  void Push(int /*input*/, Batch batch) override {
    const EntryList entries = schedule_.Resolve(batch);
    const EntryList touched = schedule_.table().Distinct(entries);
    const Batch before = ResultsOf(touched);
    Store(batch, entries);
    const Batch after = ResultsOf(touched);
    for (StateEntry* entry : touched) {
      if ((*entry)[rows_].empty()) schedule_.table().Erase(entry);
    }
    EmitDifference(before, after);
  }

  std::optional<Batch> Pull() override {
    schedule_.NextDue();
    return output_.Pop();
  }

 private:
  Batch ResultsOf(const EntryList& partitions) {
    runs_.clear();
    for (StateEntry* entry : partitions) AddRun(entry, (*entry)[rows_].end());
    return Compute();
  }

  void EmitDifference(const Batch& before, const Batch& after) {
    const Column old_rows = EncodeRows(before.columns, before.rows);
    const Column new_rows = EncodeRows(after.columns, after.rows);
    std::pmr::monotonic_buffer_resource nodes;
    std::pmr::unordered_map<std::string_view, int> surplus(before.rows, &nodes);
    for (int row = 0; row < before.rows; ++row) ++surplus[old_rows.BytesAt(row)];
    RowList come;
    for (int row = 0; row < after.rows; ++row) {
      if (--surplus[new_rows.BytesAt(row)] < 0) come.push_back(row);
    }
    RowList gone;
    for (int row = 0; row < before.rows; ++row) {
      if (surplus[old_rows.BytesAt(row)]-- > 0) gone.push_back(row);
    }
    Batch deletions = before.Take(gone);
    deletions.kinds = MakeKinds(std::vector(gone.size(), RowKind::kDelete));
    output_.Push(deletions);
    output_.Push(after.Take(come));
  }
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const OverSpec& spec, const OperatorSetup& setup) {
  Emission emission{.at_end = spec.mode == OverMode::kAtEnd, .ttl_millis = spec.ttl_millis};
  if (spec.mode == OverMode::kUpdating)
    return std::make_unique<UpdatingOverOperator>(spec, setup, emission);
  if (spec.mode == OverMode::kByTime) {
    emission.at_time = MakeColumn(spec.order_columns[0], setup.inputs[0][spec.order_columns[0]]);
  }
  return std::make_unique<AppendingOverOperator>(spec, setup, emission);
}

}  // namespace moulin
