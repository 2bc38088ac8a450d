#include "operators/aggregate.h"

#include <algorithm>
#include <array>

#include "data/row_codec.h"
#include "operators/batch_queue.h"
#include "operators/encoded_rows.h"

namespace moulin {
namespace {

// The keys and calls of a GROUP BY, over entries that someone else keeps.
class Groups {
 public:
  Groups(const std::vector<int>& keys, const std::vector<AggregateCall>& calls, bool retracts,
         const OperatorSetup& setup)
      : key_types_(Pick(setup.inputs[0], keys)), rows_(layout_.Add<int64_t>()) {
    for (const AggregateCall& call : calls)
      accumulators_.emplace_back(call, setup.inputs[0], retracts, layout_);
  }

  const StateLayout& layout() const { return layout_; }
  bool HasRows(StateEntry* group) const { return (*group)[rows_] > 0; }

  void Update(const Batch& batch, const EntryList& groups) {
    RowList rows(batch.rows);
    std::vector<int8_t> signs(batch.rows);
    size_t kept = 0;
    for (int row = 0; row < batch.rows; ++row) {
      signs[row] = IsRetraction(batch.KindAt(row)) ? -1 : 1;
      // A retraction finds no rows if its group has expired.
      if (signs[row] < 0 && !HasRows(groups[row])) continue;
      (*groups[row])[rows_] += signs[row];
      rows[kept++] = row;
    }
    for (Accumulator& accumulator : accumulators_) {
      accumulator.Load(batch);
      accumulator.Update(RowSpan(rows).first(kept), groups, signs.data());
    }
  }

  std::vector<Column> Keys(const EntryList& groups) const {
    std::vector<const char*> cursors;
    cursors.reserve(groups.size());
    for (const StateEntry* group : groups) cursors.push_back(group->key().data());
    return DecodeRows(key_types_, cursors);
  }

  std::vector<Column> Values(const EntryList& groups) {
    std::vector<Column> values;
    for (Accumulator& accumulator : accumulators_) values.push_back(accumulator.Finish(groups));
    return values;
  }

  // The groups' final rows. The groups are erased.
  Batch Close(const EntryList& groups, StateTable& table) {
    Batch batch{static_cast<int>(groups.size()), Keys(groups)};
    std::ranges::move(Values(groups), std::back_inserter(batch.columns));
    for (StateEntry* group : groups) table.Erase(group);
    return batch;
  }

 private:
  std::vector<Type> key_types_;
  StateLayout layout_;
  StateField<int64_t> rows_;
  std::vector<Accumulator> accumulators_;
};

class AggregateOperator final : public Operator {
 public:
  AggregateOperator(const AggregateSpec& spec, const OperatorSetup& setup)
      : groups_(spec.keys, spec.calls, spec.retracts, setup),
        schedule_(groups_.layout(), spec.emission, spec.keys, setup),
        row_count_column_(spec.row_count_column),
        batch_rows_(setup.context.batch_rows),
        always_has_a_row_(spec.keys.empty() && spec.emission.at_end),
        output_(2 * batch_rows_) {
    if (always_has_a_row_) schedule_.table().Resolve("");
  }

  void Push(int /*input*/, Batch batch) override {
    const EntryList entries = schedule_.Resolve(batch, row_count_column_);
    if (schedule_.eager()) {
      UpdateAndEmit(batch, entries);
    } else {
      groups_.Update(batch, entries);
    }
  }

  std::optional<Batch> Pull() override {
    if (!output_.empty()) return output_.Pop();
    EntryList due;
    while (std::ssize(due) < batch_rows_) {
      StateEntry* group = schedule_.NextDue();
      if (group == nullptr) break;
      if (groups_.HasRows(group) || always_has_a_row_) {
        due.push_back(group);
      } else {
        schedule_.table().Erase(group);
      }
    }
    if (due.empty()) return std::nullopt;
    return groups_.Close(due, schedule_.table());
  }

  int64_t NextWakeMillis() const override { return schedule_.NextWakeMillis(); }
  StateTable* state() override { return &schedule_.table(); }

 private:
  // The results of those groups that have rows, and where each group's is, or -1.
  struct Results {
    std::vector<Column> values;
    Column encoded;
    RowList positions;
  };

  Results ResultsOf(const EntryList& touched) {
    Results results;
    EntryList present;
    for (StateEntry* group : touched) {
      results.positions.push_back(groups_.HasRows(group) ? static_cast<int>(present.size()) : -1);
      if (groups_.HasRows(group)) present.push_back(group);
    }
    results.values = groups_.Values(present);
    results.encoded = EncodeRows(results.values, static_cast<int>(present.size()));
    return results;
  }

  // Each group that the batch changes gives one update, however many of its rows there are.
  void UpdateAndEmit(const Batch& batch, const EntryList& entries) {
    const EntryList touched = schedule_.table().Distinct(entries);
    const Results before = ResultsOf(touched);
    groups_.Update(batch, entries);
    const Results after = ResultsOf(touched);

    EntryList emitted;
    RowList sources;  // in `before` followed by `after`
    std::vector<RowKind> kinds;
    for (size_t i = 0; i < touched.size(); ++i) {
      const int old_row = before.positions[i];
      const int new_row = after.positions[i];
      const bool updated = old_row >= 0 && new_row >= 0;
      if (updated && before.encoded.BytesAt(old_row) == after.encoded.BytesAt(new_row)) continue;
      if (old_row >= 0) {
        sources.push_back(old_row);
        kinds.push_back(updated ? RowKind::kUpdateBefore : RowKind::kDelete);
      }
      if (new_row >= 0) {
        sources.push_back(before.encoded.size() + new_row);
        kinds.push_back(updated ? RowKind::kUpdateAfter : RowKind::kInsert);
      }
      emitted.resize(sources.size(), touched[i]);
    }
    Batch changes{static_cast<int>(sources.size()), groups_.Keys(emitted), MakeKinds(kinds)};
    for (size_t i = 0; i < after.values.size(); ++i) {
      changes.columns.push_back(
          Take(Concat(std::array{before.values[i], after.values[i]}), sources));
    }
    output_.Push(changes);
    for (StateEntry* group : touched) {
      if (!groups_.HasRows(group)) schedule_.table().Erase(group);
    }
  }

  Groups groups_;
  ScheduledTable schedule_;
  const std::optional<int> row_count_column_;
  const int batch_rows_;
  const bool always_has_a_row_;
  BatchQueue output_;
};

class PartialAggregateOperator final : public Operator {
 public:
  PartialAggregateOperator(const PartialAggregateSpec& spec, const OperatorSetup& setup)
      : keys_(spec.keys),
        context_(setup.context),
        groups_(spec.keys, spec.calls, /*retracts=*/false, setup),
        table_(groups_.layout(), setup.memory()),
        output_(context_.batch_rows) {}

  void Push(int /*input*/, Batch batch) override {
    constexpr int64_t kMostGroups = 1 << 16;  // about what stays in a core's cache
    groups_.Update(batch, table_.Resolve(EncodeKeys(batch, keys_)));
    if (table_.size() >= kMostGroups || context_.environment.memory.Exceeded()) Flush();
  }

  std::optional<Batch> Pull() override {
    if (std::exchange(flushed_watermark_, context_.watermark) != context_.watermark) Flush();
    return output_.Pop();
  }

  void PrepareCheckpoint() override { Flush(); }

 private:
  void Flush() {
    if (table_.size() == 0) return;
    EntryList all;
    table_.BeginSweep();
    while (StateEntry* group = table_.NextInSweep()) all.push_back(group);
    output_.Push(groups_.Close(all, table_));
  }

  const std::vector<int> keys_;
  const OperatorContext& context_;
  Groups groups_;
  StateTable table_;
  int64_t flushed_watermark_ = kMinTime;
  BatchQueue output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const AggregateSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<AggregateOperator>(spec, setup);
}

std::unique_ptr<Operator> MakeOperator(const PartialAggregateSpec& spec,
                                       const OperatorSetup& setup) {
  return std::make_unique<PartialAggregateOperator>(spec, setup);
}

}  // namespace moulin
