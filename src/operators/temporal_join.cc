#include "operators/temporal_join.h"

#include <algorithm>

#include "operators/encoded_rows.h"
#include "operators/idle_expiry.h"
#include "operators/row_time.h"
#include "operators/timed_rows.h"

namespace moulin {
namespace {

class TemporalJoinOperator final : public Operator {
 public:
  TemporalJoinOperator(const TemporalJoinSpec& spec, const OperatorSetup& setup)
      : spec_(spec),
        setup_(setup),
        times_{RowTime(spec.inputs[0].time, setup), RowTime(spec.inputs[1].time, setup)},
        expiry_(spec.inputs[1].ttl_millis, layout_, setup.context),
        table_(layout_, setup.memory()) {
    if (spec.residual) residual_.emplace(ExprList{spec.residual}, setup.eval);
    if (spec.inputs[1].ttl_millis > 0) table_.set_restored_timer(kMinTime);
  }

  void Push(int input, Batch batch) override {
    const Column times = times_[input].Of(batch);
    const Column rows = EncodeRows(batch.columns, batch.rows);
    const std::vector<int>& keys = spec_.inputs[input].keys;
    const EntryList entries = table_.Resolve(EncodeKeys(batch, keys));
    expiry_.NoteUse(entries);
    for (int row = 0; row < batch.rows; ++row) {
      StateEntry& entry = *entries[row];
      const int64_t time = times.At<int64_t>(row);
      const RowKind kind = batch.KindAt(row);
      table_.SetTimerNoLaterThan(&entry, time);
      const bool null_key =
          std::ranges::any_of(keys, [&](int key) { return batch.columns[key].IsNull(row); });
      if (input == 0) {
        AddTimedRow(entry[waiting_], entry[arrivals_], time, 1, rows.BytesAt(row))
            .set_number(static_cast<int64_t>(kind));
      } else if (kind != RowKind::kUpdateBefore && !null_key) {
        AddTimedRow(entry[versions_], entry[arrivals_], time, 1, rows.BytesAt(row))
            .set_number(static_cast<int64_t>(kind));
      }
    }
  }

  std::optional<Batch> Pull() override {
    while (left_.size() < setup_.context.batch_rows) {
      StateEntry* entry = table_.PopDue(setup_.context.watermark);
      if (entry == nullptr) break;
      Fire(entry);
    }
    return left_.size() > 0 ? std::optional(TakeOutput()) : std::nullopt;
  }

  StateTable* state() override { return &table_; }

 private:
  static RowKind KindOf(const OrderedMap::Item& item) {
    return static_cast<RowKind>(item.number());
  }
  static std::string_view RowOf(const OrderedMap::Item& item) { return item.value().substr(8); }

  // The last one at or before `time`, or the end.
  static OrderedMap::Iterator VersionAt(const OrderedMap& versions, int64_t time) {
    OrderedMap::Iterator later =
        time == kMaxTime ? versions.end() : FirstAtOrAfter(versions, time + 1);
    return later == versions.begin() ? versions.end() : --later;
  }

  void Fire(StateEntry* entry) {
    OrderedMap& waiting = (*entry)[waiting_];
    OrderedMap& versions = (*entry)[versions_];
    const int64_t watermark = setup_.context.watermark;
    OrderedMap::Iterator row = waiting.begin();
    for (; row != waiting.end() && TimeOf(*row) <= watermark &&
           left_.size() < setup_.context.batch_rows;
         ++row) {
      left_.Add(RowOf(*row), KindOf(*row));
      const OrderedMap::Iterator version = VersionAt(versions, TimeOf(*row));
      const bool found = version != versions.end() && KindOf(*version) != RowKind::kDelete;
      right_rows_.push_back(found ? right_.size() : -1);
      if (found) right_.Add(RowOf(*version));
    }
    waiting.EraseBefore(row);

    const int64_t next_row_time = waiting.empty() ? kMaxTime : TimeOf(waiting.front());
    OrderedMap::Iterator current = VersionAt(versions, std::min(watermark, next_row_time));
    if (current != versions.end())
      versions.EraseBefore(KindOf(*current) == RowKind::kDelete ? ++current : current);
    if (!waiting.empty()) return table_.SetTimer(entry, next_row_time);
    if (versions.empty()) return table_.Erase(entry);
    if (TimeOf(versions.back()) > watermark) return table_.SetTimer(entry, TimeOf(versions.back()));
    expiry_.Review(table_, entry);
  }

  Batch TakeOutput() {
    const Batch left = left_.Decode(setup_.inputs[0]);
    const Batch right = right_.Decode(setup_.inputs[1]);
    RowList right_rows = std::exchange(right_rows_, {});
    const auto combine = [&](bool matched_only) {
      RowList left_rows;
      for (int row = 0; row < left.rows; ++row) {
        if (!matched_only || right_rows[row] >= 0) left_rows.push_back(row);
      }
      Batch pairs = left.Take(left_rows);
      for (const Column& column : right.columns)
        pairs.columns.push_back(Take(column, Pick(right_rows, left_rows)));
      return pairs;
    };
    if (residual_ && right.rows > 0) {
      const Column passes = residual_->Evaluate(combine(true))[0];
      for (int& row : right_rows) row = row >= 0 && passes.IsTrue(row) ? row : -1;
    }
    return combine(!spec_.outer);
  }

  const TemporalJoinSpec spec_;
  const OperatorSetup setup_;
  std::array<RowTime, 2> times_;
  std::optional<Evaluator> residual_;
  StateLayout layout_;
  // Both are timed rows, each led by its kind.
  const StateField<OrderedMap> waiting_ = layout_.Add<OrderedMap>();
  const StateField<OrderedMap> versions_ = layout_.Add<OrderedMap>();
  const StateField<int64_t> arrivals_ = layout_.Add<int64_t>();
  IdleExpiry expiry_;
  StateTable table_;
  EncodedRows left_;
  EncodedRows right_;
  RowList right_rows_;  // for each left row, its version in `right_`, or -1
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const TemporalJoinSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<TemporalJoinOperator>(spec, setup);
}

}  // namespace moulin
