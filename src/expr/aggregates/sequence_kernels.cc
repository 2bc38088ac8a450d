// Kernels that keep values in their order of arrival.

#include "data/row_codec.h"
#include "expr/aggregates/aggregate_kernel.h"

namespace moulin {
namespace {

class SequenceKernel : public AggregateKernel {
 public:
  explicit SequenceKernel(const KernelSetup& setup)
      : type_(setup.args[0]), values_(setup.layout.Add<OrderedMap>()) {
    if (setup.retracts) positions_ = setup.layout.Add<OrderedMap>();
  }

  bool needs_encoded() const override { return true; }

  void Update(const AggregateInput& input) override {
    for (const int32_t row : input.rows) {
      if (input.signs[row] > 0) {
        Add(*input.groups[row], input, row);
      } else {
        RemoveEarliest(*input.groups[row], input.encoded.BytesAt(row));
      }
    }
  }

  void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) override {
    for (StateEntry* group : groups) {
      if ((*group)[values_].empty()) {
        out.AppendNull();
      } else {
        FinishOne((*group)[values_], out);
      }
    }
  }

 protected:
  // The item's value: the row's encoded value, unless a kernel has a better use for it.
  virtual std::string_view Stored(const AggregateInput& input, int row) {
    return input.encoded.BytesAt(row);
  }
  virtual void FinishOne(const OrderedMap& values, ColumnBuilder& out) = 0;

  void Add(StateEntry& group, const AggregateInput& input, int row) {
    OrderedMap& values = group[values_];
    const OrderedInt position(values.empty() ? 0
                                             : OrderedInt::Decode(values.back().key().data()) + 1);
    values.Emplace(position.view(), 0, Stored(input, row));
    if (positions_)
      group[*positions_].Emplace(key_.assign(input.encoded.BytesAt(row)).append(position.view()),
                                 0);
  }

  Type type_;
  StateField<OrderedMap> values_;                    // by position
  std::optional<StateField<OrderedMap>> positions_;  // each value followed by its position

 private:
  void RemoveEarliest(StateEntry& group, std::string_view value) {
    OrderedMap& positions = group[*positions_];
    const OrderedMap::Iterator found = positions.LowerBound(value);
    if (found == positions.end() || !found->key().starts_with(value)) return;
    group[values_].Erase(group[values_].Find(found->key().substr(value.size())));
    positions.Erase(found);
  }

  std::string key_;
};

class EndValueKernel final : public SequenceKernel {
 public:
  explicit EndValueKernel(const KernelSetup& setup)
      : SequenceKernel(setup), is_last_(setup.name == "LAST_VALUE") {}

  void Update(const AggregateInput& input) override {
    if (positions_) return SequenceKernel::Update(input);
    for (const int32_t row : input.rows) {
      OrderedMap& values = (*input.groups[row])[values_];
      if (is_last_) values.Clear();
      if (values.empty()) Add(*input.groups[row], input, row);
    }
  }

 private:
  void FinishOne(const OrderedMap& values, ColumnBuilder& out) override {
    DecodeValue(type_, (is_last_ ? values.back() : values.front()).value().data(), out);
  }

  bool is_last_;
};

class ArrayKernel final : public SequenceKernel {
 public:
  ArrayKernel(const KernelSetup& setup, bool ignore_nulls)
      : SequenceKernel(setup), ignore_nulls_(ignore_nulls) {}

  size_t null_skipping_args() const override { return ignore_nulls_ ? 1 : 0; }

 private:
  void FinishOne(const OrderedMap& values, ColumnBuilder& out) override {
    for (const OrderedMap::Item& item : values)
      DecodeValue(type_, item.value().data(), out.items());
    out.EndList();
  }

  bool ignore_nulls_;
};

// Each item is the length of its row's separator, then the separator, then the string.
class ListKernel final : public SequenceKernel {
 public:
  using SequenceKernel::SequenceKernel;

 private:
  std::string_view Stored(const AggregateInput& input, int row) override {
    const std::string_view separator = input.args[1].IsNull(row) ? "" : input.args[1].BytesAt(row);
    item_.resize(sizeof(int64_t));
    Store(item_.data(), static_cast<int64_t>(separator.size()));
    return item_.append(separator).append(input.args[0].BytesAt(row));
  }

  void FinishOne(const OrderedMap& values, ColumnBuilder& out) override {
    for (const OrderedMap::Item& item : values) {
      const size_t skipped = sizeof(int64_t) + (&item == &values.front() ? item.number() : 0);
      out.bytes().AppendBytes(item.value().data() + skipped, item.value().size() - skipped);
    }
    out.EndBytes();
  }

  std::string item_;
};

}  // namespace

std::unique_ptr<AggregateKernel> MakeSequenceKernel(const KernelSetup& setup) {
  if (setup.name == "FIRST_VALUE" || setup.name == "LAST_VALUE")
    return std::make_unique<EndValueKernel>(setup);
  if (setup.name == "ARRAY_AGG") return std::make_unique<ArrayKernel>(setup, false);
  if (setup.name == "ARRAY_AGG_IGNORE_NULLS") return std::make_unique<ArrayKernel>(setup, true);
  if (setup.name == "LISTAGG") return std::make_unique<ListKernel>(setup);
  return nullptr;
}

}  // namespace moulin
