#include "operators/normalize.h"

#include "operators/emission.h"
#include "operators/encoded_rows.h"
#include "operators/timed_rows.h"

namespace moulin {
namespace {

// Applies each change to its key's rows, in order.
class ChangeByKeyOperator : public Operator {
 public:
  ChangeByKeyOperator(const std::vector<int>& keys, int64_t ttl_millis, const OperatorSetup& setup)
      : types_(setup.inputs[0]), schedule_(layout_, {.ttl_millis = ttl_millis}, keys, setup) {}

  void Push(int /*input*/, Batch batch) override {
    const EntryList entries = schedule_.Resolve(batch);
    const Column rows = EncodeRows(batch.columns, batch.rows);
    for (int row = 0; row < batch.rows; ++row)
      Apply(*entries[row], rows.BytesAt(row), batch.KindAt(row));
    for (StateEntry* entry : schedule_.table().Distinct(entries)) {
      if ((*entry)[rows_].empty()) schedule_.table().Erase(entry);
    }
  }

  std::optional<Batch> Pull() override {
    schedule_.NextDue();
    return output_.size() > 0 ? std::optional(output_.Decode(types_)) : std::nullopt;
  }

  int64_t NextWakeMillis() const override { return schedule_.NextWakeMillis(); }
  StateTable* state() override { return &schedule_.table(); }

 protected:
  virtual void Apply(StateEntry& entry, std::string_view row, RowKind kind) = 0;

  StateLayout layout_;
  const StateField<OrderedMap> rows_ = layout_.Add<OrderedMap>();
  const StateField<int64_t> arrivals_ = layout_.Add<int64_t>();
  EncodedRows output_;

 private:
  std::vector<Type> types_;
  ScheduledTable schedule_;
};

class NormalizeOperator final : public ChangeByKeyOperator {
 public:
  using ChangeByKeyOperator::ChangeByKeyOperator;

 private:
  void Apply(StateEntry& entry, std::string_view row, RowKind kind) override {
    OrderedMap& current = entry[rows_];
    const bool existed = !current.empty();
    if (existed && !IsRetraction(kind) && current.front().value() == row) return;
    if (existed)
      output_.Add(current.front().value(),
                  kind == RowKind::kDelete ? kind : RowKind::kUpdateBefore);
    current.Clear();
    if (IsRetraction(kind)) return;
    current.Emplace("", 0, row);
    output_.Add(row, existed ? RowKind::kUpdateAfter : kind);
  }
};

class ReorderOperator final : public ChangeByKeyOperator {
 public:
  using ChangeByKeyOperator::ChangeByKeyOperator;

 private:
  void Apply(StateEntry& entry, std::string_view row, RowKind kind) override {
    OrderedMap& live = entry[rows_];
    if (!IsRetraction(kind)) {
      output_.Add(row, live.empty() ? kind : RowKind::kUpdateAfter);
      AddTimedRow(live, entry[arrivals_], 0, 0, row);
      return;
    }
    // The table can hold rows that this job never saw, or has forgotten.
    if (live.empty()) return output_.Add(row, RowKind::kDelete);
    OrderedMap::Iterator found = live.begin();
    while (found != live.end() && found->value() != row) ++found;
    if (found == live.end()) return;
    const bool was_latest = &*found == &live.back();
    live.Erase(found);
    if (live.empty()) {
      output_.Add(row, RowKind::kDelete);
    } else if (was_latest) {
      output_.Add(live.back().value(), RowKind::kUpdateAfter);
    }
  }
};

// Keeps each key's last change of a batch. An old row whose new one is not there deletes its key.
class LastChangeOperator final : public Operator {
 public:
  LastChangeOperator(std::vector<int> keys, const OperatorSetup& setup)
      : keys_(std::move(keys)), table_(layout_, setup.memory()) {}

  void Push(int /*input*/, Batch batch) override {
    const EntryList entries = table_.Resolve(EncodeKeys(batch, keys_));
    for (int row = 0; row < batch.rows; ++row) (*entries[row])[last_row_] = row;
    RowList rows;
    std::vector<RowKind> kinds;
    for (StateEntry* entry : table_.Distinct(entries)) {
      rows.push_back((*entry)[last_row_]);
      const RowKind kind = batch.KindAt(rows.back());
      kinds.push_back(IsRetraction(kind) ? RowKind::kDelete : kind);
      table_.Erase(entry);
    }
    output_ = batch.Take(rows);
    output_->kinds = MakeKinds(kinds);
  }

  std::optional<Batch> Pull() override { return std::exchange(output_, std::nullopt); }

 private:
  std::vector<int> keys_;
  StateLayout layout_;
  const StateField<int32_t> last_row_ = layout_.Add<int32_t>();
  StateTable table_;
  std::optional<Batch> output_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const NormalizeSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<NormalizeOperator>(spec.keys, spec.ttl_millis, setup);
}

std::unique_ptr<Operator> MakeOperator(const UpsertSpec& spec, const OperatorSetup& setup) {
  if (spec.reorder) return std::make_unique<ReorderOperator>(spec.keys, spec.ttl_millis, setup);
  return std::make_unique<LastChangeOperator>(spec.keys, setup);
}

}  // namespace moulin
