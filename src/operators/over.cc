#include "operators/over.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "operators/batch_queue.h"
#include "operators/emission.h"
#include "operators/encoded_rows.h"
#include "operators/idle_expiry.h"
#include "operators/over_functions.h"
#include "operators/sort.h"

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
class AppendingOverOperator : public OverOperator {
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
      StateEntry* entry = NextDue();
      if (entry == nullptr) break;
      AddRun(entry, EndOfNextPart(*entry));
    }
    if (runs_.empty()) return std::nullopt;
    Finish();
    return output_.empty() ? Batch{} : output_.Pop();
  }

 private:
  virtual StateEntry* NextDue() { return schedule_.NextDue(); }

  // In order by time, a key is the marker of a value that is present, then the time.
  static int64_t TimeOf(const OrderedMap::Item& item) {
    return OrderedInt::Decode(item.key().data() + 1);
  }

  // Rows that tie in the order share a part if they share a result.
  bool AreInseparable(const OrderedMap::Item& left, const OrderedMap::Item& right) const {
    const auto sort_key = [](std::string_view key) {
      return key.substr(0, key.size() - sizeof(OrderedInt));
    };
    const auto sees_peers = [&](const AggregateCall& call) {
      return call.kernel.ends_with("RANK") || (!spec_.by_rows && IsAggregateKernel(call.kernel));
    };
    return sort_key(left.key()) == sort_key(right.key()) &&
           std::ranges::any_of(spec_.calls, sees_peers);
  }

  OrderedMap::Iterator EndOfNextPart(StateEntry& entry) const {
    const OrderedMap& rows = entry[rows_];
    if (!spec_.in_parts()) return rows.end();
    // No fewer new rows than are looked back at, or a long frame would be added up over and over.
    const int64_t enough =
        entry[finished_] + std::max<int64_t>(entry[finished_], setup_.context.batch_rows);
    OrderedMap::Iterator end = rows.begin();
    const OrderedMap::Item* previous = nullptr;
    for (int64_t count = 0; end != rows.end(); ++end, ++count) {
      if (spec_.mode == OverMode::kByTime && TimeOf(*end) > setup_.context.watermark) break;
      if (count >= enough && !AreInseparable(*previous, *end)) break;
      previous = &*end;
    }
    return end;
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
    if (spec_.mode == OverMode::kAtEnd) return schedule_.table().SetTimer(run.partition, kMinTime);
    if (spec_.mode != OverMode::kByTime) return;
    position = rows.begin();
    for (int row = keep_from; row < run.end; ++row) ++position;
    if (position != rows.end()) return schedule_.table().SetTimer(run.partition, TimeOf(*position));
    expiry_.Review(schedule_.table(), run.partition);
  }
};

// For batch mode. It sorts its input first, so only one partition at a time is live, and a large
// one goes to disk and comes back in order.
class SortingOverOperator final : public AppendingOverOperator {
 public:
  SortingOverOperator(const OverSpec& spec, const OperatorSetup& setup, const Emission& emission)
      : AppendingOverOperator(spec, setup, emission) {
    RankSpec order{.order_columns = spec.keys, .orders = std::vector<SortOrder>(spec.keys.size())};
    std::ranges::copy(spec.order_columns, std::back_inserter(order.order_columns));
    std::ranges::copy(spec.orders, std::back_inserter(order.orders));
    sort_ = MakeSortOperator(order, setup);
  }

  void Push(int input, Batch batch) override { sort_->Push(input, std::move(batch)); }
  void EndInput(int input) override { sort_->EndInput(input); }

  std::optional<Batch> Pull() override {
    if (std::optional<Batch> results = AppendingOverOperator::Pull()) return results;
    std::optional<Batch> sorted = sort_->Pull();
    if (!sorted && !open_key_) return std::nullopt;
    if (!sorted) CloseOpenPartition();
    if (!sorted || sorted->rows == 0) return Batch{};
    const EntryList entries = schedule_.Resolve(*sorted);
    Store(*sorted, entries);
    for (const StateEntry* entry : schedule_.table().Distinct(entries)) {
      if (open_key_ && open_key_ != entry->key()) CloseOpenPartition();
      open_key_ = entry->key();
    }
    return Batch{};
  }

 private:
  StateEntry* NextDue() override { return schedule_.table().PopDue(kMinTime); }

  void CloseOpenPartition() {
    StateTable& table = schedule_.table();
    table.SetTimer(table.Resolve(*std::exchange(open_key_, std::nullopt)), kMinTime);
  }

  std::unique_ptr<Operator> sort_;
  std::optional<std::string> open_key_;  // of the partition that may have more rows to come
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
  if (spec.mode == OverMode::kAtEnd && !setup.context.streaming)
    return std::make_unique<SortingOverOperator>(spec, setup, emission);
  if (spec.mode == OverMode::kByTime) {
    emission.at_time = MakeColumn(spec.order_columns[0], setup.inputs[0][spec.order_columns[0]]);
  }
  return std::make_unique<AppendingOverOperator>(spec, setup, emission);
}

}  // namespace moulin
