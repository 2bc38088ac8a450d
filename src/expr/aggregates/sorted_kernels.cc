// Kernels that keep values in their own order.

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "data/row_codec.h"
#include "expr/aggregates/aggregate_kernel.h"

namespace moulin {
namespace {

// MIN or MAX of numbers that are never taken out.
template <typename T>
class NumberExtremeKernel final : public AggregateKernel {
 public:
  explicit NumberExtremeKernel(const KernelSetup& setup)
      : state_(setup.layout.Add<State>()), is_max_(setup.name == "MAX") {}

  void Update(const AggregateInput& input) override {
    const T* values = input.args[0].values<T>();
    for (const int32_t row : input.rows) {
      State& state = (*input.groups[row])[state_];
      const T best = Load<T>(state.best);
      if (state.present && !(is_max_ ? Less(best, values[row]) : Less(values[row], best))) continue;
      state.present = true;
      Store(state.best, values[row]);
    }
  }

  void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) override {
    for (StateEntry* group : groups) {
      if ((*group)[state_].present) {
        out.Append(Load<T>((*group)[state_].best));
      } else {
        out.AppendNull();
      }
    }
  }

 private:
  struct State {
    char best[sizeof(T)];
    bool present;
  };

  // NaN is the greatest, as in the row encoding, so that the order of arrival can't matter.
  static bool Less(T left, T right) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(right)) return !std::isnan(left);
    }
    return left < right;
  }

  StateField<State> state_;
  bool is_max_;
};

// Keeps how often each value occurs.
class CountingKernel : public AggregateKernel {
 public:
  explicit CountingKernel(const KernelSetup& setup)
      : type_(setup.args[0]), counts_(setup.layout.Add<OrderedMap>()) {}

  bool needs_encoded() const override { return true; }

  void Update(const AggregateInput& input) override {
    for (const int32_t row : input.rows) {
      (*input.groups[row])[counts_].Count(input.encoded.BytesAt(row), input.signs[row]);
    }
  }

  void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) override {
    for (StateEntry* group : groups) FinishOne(*group, (*group)[counts_], out);
  }

 protected:
  virtual void FinishOne(StateEntry& group, const OrderedMap& counts, ColumnBuilder& out) = 0;

  Type type_;
  StateField<OrderedMap> counts_;
};

class ExtremeKernel final : public CountingKernel {
 public:
  explicit ExtremeKernel(const KernelSetup& setup)
      : CountingKernel(setup), is_max_(setup.name == "MAX"), retracts_(setup.retracts) {}

  void Update(const AggregateInput& input) override {
    if (retracts_) return CountingKernel::Update(input);
    for (const int32_t row : input.rows) {
      OrderedMap& best = (*input.groups[row])[counts_];
      const std::string_view value = input.encoded.BytesAt(row);
      if (!best.empty() && (is_max_ ? value <= best.front().key() : value >= best.front().key()))
        continue;
      best.Clear();
      best.Count(value, 1);
    }
  }

 private:
  void FinishOne(StateEntry& /*group*/, const OrderedMap& counts, ColumnBuilder& out) override {
    if (counts.empty()) return out.AppendNull();
    DecodeValue(type_, (is_max_ ? counts.back() : counts.front()).key().data(), out);
  }

  bool is_max_;
  bool retracts_;
};

class SingleValueKernel final : public CountingKernel {
 public:
  using CountingKernel::CountingKernel;
  size_t null_skipping_args() const override { return 0; }

 private:
  void FinishOne(StateEntry& /*group*/, const OrderedMap& counts, ColumnBuilder& out) override {
    if (counts.empty()) return out.AppendNull();
    if (counts.size() > 1 || counts.front().number() > 1) {
      throw DataError("A subquery that stands for one value gave more than one row.");
    }
    DecodeValue(type_, counts.front().key().data(), out);
  }
};

class CollectKernel final : public CountingKernel {
 public:
  using CountingKernel::CountingKernel;

 private:
  void FinishOne(StateEntry& /*group*/, const OrderedMap& counts, ColumnBuilder& out) override {
    for (const OrderedMap::Item& item : counts) {
      DecodeValue(type_, item.key().data(), out.items().field(0));
      out.items().field(1).AppendInteger(item.number());
      out.items().EndStruct();
    }
    out.EndList();
  }
};

// Arguments: the value, the fraction or fractions, and the value's frequency.
class PercentileKernel final : public CountingKernel {
 public:
  explicit PercentileKernel(const KernelSetup& setup)
      : CountingKernel(setup),
        fractions_(setup.layout.Add<OrderedMap>()),
        many_(setup.args[1].Is(TypeId::kArray)) {}

  size_t null_skipping_args() const override { return 3; }

  void Update(const AggregateInput& input) override {
    for (const int32_t row : input.rows) {
      StateEntry& group = *input.groups[row];
      const int64_t frequency = input.args[2].At<int64_t>(row);
      if (frequency > 0)
        group[counts_].Count(input.encoded.BytesAt(row), input.signs[row] * frequency);
      if (group[fractions_].empty()) KeepFractions(input.args[1], row, group[fractions_]);
    }
  }

 private:
  void KeepFractions(const Column& given, int row, OrderedMap& kept) const {
    const Column fractions = many_ ? given.items().Slice(given.offsets()[row], given.LengthAt(row))
                                   : given.Slice(row, 1);
    for (int i = 0; i < fractions.size(); ++i) {
      const double fraction = fractions.At<double>(i);
      if (fractions.IsNull(i) || !(fraction >= 0 && fraction <= 1)) {
        throw DataError("The fraction of PERCENTILE must be between 0 and 1.");
      }
      Store(kept.Emplace(OrderedInt(i).view(), 1).mutable_value(), fraction);
    }
  }

  void FinishOne(StateEntry& group, const OrderedMap& counts, ColumnBuilder& out) override {
    if (counts.empty() || group[fractions_].empty()) return out.AppendNull();
    std::vector<int64_t> ends;
    for (const OrderedMap::Item& item : counts) {
      DecodeValue(type_, item.key().data(), values_);
      ends.push_back((ends.empty() ? 0 : ends.back()) + item.number());
    }
    const Column values = values_.Finish();
    const auto at = [&](double position) {
      const auto end = std::ranges::upper_bound(ends, static_cast<int64_t>(position));
      return values.At<double>(static_cast<int>(std::min(end, ends.end() - 1) - ends.begin()));
    };
    for (const OrderedMap::Item& item : group[fractions_]) {
      const double position =
          Load<double>(item.value().data()) * static_cast<double>(ends.back() - 1);
      const double below = std::floor(position);
      const double above = std::ceil(position);
      const double mixed = (above - position) * at(below) + (position - below) * at(above);
      (many_ ? out.items() : out).Append(at(below) == at(above) ? at(below) : mixed);
    }
    if (many_) out.EndList();
  }

  StateField<OrderedMap> fractions_;
  bool many_;
  ColumnBuilder values_{Type::Double()};
};

// Arguments: a key, and its whole member as JSON text, which is NULL for one to leave out.
class JsonMembersKernel final : public AggregateKernel {
 public:
  explicit JsonMembersKernel(const KernelSetup& setup) : members_(setup.layout.Add<OrderedMap>()) {}

  size_t null_skipping_args() const override { return 0; }

  void Update(const AggregateInput& input) override {
    for (const int32_t row : input.rows) {
      if (input.args[0].IsNull(row)) throw DataError("A key of JSON_OBJECTAGG is NULL.");
      OrderedMap& members = (*input.groups[row])[members_];
      const std::string_view key = input.args[0].BytesAt(row);
      const OrderedMap::Iterator found = members.Find(key);
      if (input.signs[row] < 0) {
        if (found != members.end()) members.Erase(found);
      } else if (found != members.end()) {
        throw DataError("JSON_OBJECTAGG got the key '{}' twice in one group.", key);
      } else {
        members.Emplace(key, 0, input.args[1].IsNull(row) ? "" : input.args[1].BytesAt(row));
      }
    }
  }

  void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) override {
    for (StateEntry* group : groups) {
      const size_t start = out.bytes().size();
      for (const OrderedMap::Item& member : (*group)[members_]) {
        if (!member.value().empty() && out.bytes().size() > start) out.bytes().Append(',');
        out.bytes().AppendBytes(member.value().data(), member.value().size());
      }
      out.EndBytes();
    }
  }

 private:
  StateField<OrderedMap> members_;
};

}  // namespace

std::unique_ptr<AggregateKernel> MakeSortedKernel(const KernelSetup& setup) {
  if (setup.name == "SINGLE_VALUE") return std::make_unique<SingleValueKernel>(setup);
  if (setup.name == "COLLECT") return std::make_unique<CollectKernel>(setup);
  if (setup.name == "PERCENTILE") return std::make_unique<PercentileKernel>(setup);
  if (setup.name == "JSON_MEMBERS") return std::make_unique<JsonMembersKernel>(setup);
  if (setup.name != "MIN" && setup.name != "MAX") return nullptr;
  const Layout layout = setup.args[0].layout();
  if (setup.retracts || WidthOf(layout) == 0) return std::make_unique<ExtremeKernel>(setup);
  return VisitNumber(layout, [&]<typename T>(T) -> std::unique_ptr<AggregateKernel> {
    return std::make_unique<NumberExtremeKernel<T>>(setup);
  });
}

}  // namespace moulin
