// Kernels whose state is a running total.

#include "base/bytes.h"
#include "data/decimal.h"
#include "expr/aggregates/aggregate_kernel.h"

namespace moulin {
namespace {

// Counts rows or, as the second phase of a count, adds up counts.
class CountKernel final : public AggregateKernel {
 public:
  CountKernel(const KernelSetup& setup, bool adds_counts)
      : count_(setup.layout.Add<int64_t>()), adds_counts_(adds_counts) {}

  size_t null_skipping_args() const override { return SIZE_MAX; }

  void Update(const AggregateInput& input) override {
    const int64_t* counts = adds_counts_ ? input.args[0].values<int64_t>() : nullptr;
    for (const int32_t row : input.rows) {
      (*input.groups[row])[count_] += input.signs[row] * (counts != nullptr ? counts[row] : 1);
    }
  }

  void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) override {
    for (StateEntry* group : groups) out.Append((*group)[count_]);
  }

 private:
  StateField<int64_t> count_;
  bool adds_counts_;
};

template <typename T>
class SumKernel final : public AggregateKernel {
 public:
  explicit SumKernel(const KernelSetup& setup) : state_(setup.layout.Add<State>()) {}

  void Update(const AggregateInput& input) override {
    const T* values = input.args[0].values<T>();
    for (const int32_t row : input.rows) {
      State& state = (*input.groups[row])[state_];
      state.count += input.signs[row];
      const T before = Load<T>(state.sum);
      const T change = static_cast<T>(input.signs[row] > 0 ? values[row] : -values[row]);
      auto after = static_cast<T>(before + change);
      if constexpr (std::is_same_v<T, Int128>) {
        if (before == kOverflow || __builtin_add_overflow(before, change, &after))
          after = kOverflow;
      }
      // Starting again from zero sheds any rounding error, infinity or overflow.
      Store(state.sum, state.count == 0 ? T{} : after);
    }
  }

  void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) override {
    for (StateEntry* group : groups) {
      const State& state = (*group)[state_];
      const T sum = Load<T>(state.sum);
      bool is_null = state.count == 0;
      if constexpr (std::is_same_v<T, Int128>)
        is_null |= !FitsPrecision(sum, Type::kMaxDecimalPrecision);
      if (is_null) {
        out.AppendNull();
      } else {
        out.Append(sum);
      }
    }
  }

 private:
  static constexpr Int128 kOverflow = std::numeric_limits<Int128>::min();
  struct State {
    int64_t count;
    char sum[sizeof(T)];  // as bytes, since entries are not aligned for 128 bits
  };
  StateField<State> state_;
};

}  // namespace

std::unique_ptr<AggregateKernel> MakeSumKernel(const KernelSetup& setup) {
  if (setup.name == "COUNT" || setup.name == "SUM_OF_COUNTS") {
    return std::make_unique<CountKernel>(setup, setup.name != "COUNT");
  }
  if (setup.name != "SUM") return nullptr;
  return VisitNumber(setup.args[0].layout(),
                     [&]<typename T>(T) -> std::unique_ptr<AggregateKernel> {
                       return std::make_unique<SumKernel<T>>(setup);
                     });
}

}  // namespace moulin
