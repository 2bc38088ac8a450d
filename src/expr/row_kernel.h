#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "data/column_builder.h"
#include "expr/function.h"

// Inner loops, made from a function of one row's values. Its parameters' types say how to read the
// columns: bool, std::string_view, or a layout's number type.
namespace moulin {

template <typename T>
constexpr Layout LayoutOf() {
  if constexpr (std::is_same_v<T, bool>) return Layout::kBits;
  if constexpr (std::is_same_v<T, int8_t>) return Layout::kInt8;
  if constexpr (std::is_same_v<T, int16_t>) return Layout::kInt16;
  if constexpr (std::is_same_v<T, int32_t>) return Layout::kInt32;
  if constexpr (std::is_same_v<T, int64_t>) return Layout::kInt64;
  if constexpr (std::is_same_v<T, Int128>) return Layout::kInt128;
  if constexpr (std::is_same_v<T, float>) return Layout::kFloat;
  if constexpr (std::is_same_v<T, double>) return Layout::kDouble;
  return Layout::kBytes;
}

// The column of `value_at(0)`, `value_at(1)`, ..., in a loop that the compiler can vectorise.
// Null rows are computed too, so `value_at` must be harmless on any bits.
template <typename ValueAt>
Column Generate(int rows, Buffer validity, ValueAt value_at) {
  using T = decltype(value_at(0));
  if constexpr (std::is_same_v<T, bool>) {
    return Column::Fixed(Layout::kBits, rows, MakeBitmap(rows, value_at), std::move(validity));
  } else {
    BufferBuilder values;
    T* __restrict out = values.Extend<T>(rows);
    for (int row = 0; row < rows; ++row) out[row] = value_at(row);
    return Column::Fixed(LayoutOf<T>(), rows, values.Finish(), std::move(validity));
  }
}

// As Generate, but skips null rows, so `value_at` may throw. It may also return a string, or an
// optional to give NULL.
template <typename ValueAt>
Column GenerateValid(int rows, const Buffer& validity, ValueAt value_at) {
  using Optional = decltype(std::optional(value_at(0)));
  ColumnBuilder out(LayoutOf<typename Optional::value_type>());
  const uint8_t* valid = validity.get();
  for (int row = 0; row < rows; ++row) {
    if (valid == nullptr || GetBit(valid, row)) {
      if (const Optional value = value_at(row)) {
        out.Append(*value);
        continue;
      }
    }
    out.AppendNull();
  }
  return out.Finish();
}

// As GenerateValid, for `write(text, row)`, which appends to an empty string. It may return false
// to give NULL.
template <typename Write>
Column GenerateText(int rows, const Buffer& validity, Write write) {
  std::string text;
  return GenerateValid(rows, validity, [&](int row) -> std::optional<std::string_view> {
    text.clear();
    if constexpr (std::is_void_v<decltype(write(text, row))>) {
      write(text, row);
    } else if (!write(text, row)) {
      return std::nullopt;
    }
    return text;
  });
}

namespace internal {

template <typename... Inputs, size_t... kIndex, typename Compute>
Column MapRows(Arguments& arguments, std::index_sequence<kIndex...>, Compute& compute) {
  const Column* const columns[] = {&arguments[kIndex]...};
  if constexpr (std::is_invocable_v<Compute&, Inputs...>) {
    return GenerateValid(arguments.rows(), arguments.Validity(), [&](int row) {
      return compute(columns[kIndex]->template At<Inputs>(row)...);
    });
  } else {
    return GenerateText(arguments.rows(), arguments.Validity(), [&](std::string& text, int row) {
      return compute(text, columns[kIndex]->template At<Inputs>(row)...);
    });
  }
}

template <typename Signature>
struct RowMapper;

template <typename Result, typename... Inputs>
struct RowMapper<std::function<Result(Inputs...)>> {
  static Column Map(Arguments& arguments, auto& compute) {
    return MapRows<Inputs...>(arguments, std::index_sequence_for<Inputs...>(), compute);
  }
};

template <typename Result, typename... Inputs>
struct RowMapper<std::function<Result(std::string&, Inputs...)>>
    : RowMapper<std::function<Result(Inputs...)>> {};

}  // namespace internal

// The kernel that calls `compute` on each row where no argument is null, and gives NULL elsewhere.
// If `compute` takes a std::string& first, it writes its result there, as for GenerateText.
template <typename Compute>
Kernel RowKernel(Compute compute) {
  return [compute = std::move(compute)](Arguments& arguments) mutable {
    return internal::RowMapper<decltype(std::function(compute))>::Map(arguments, compute);
  };
}

// Function::compile for a plain function of one row, which is inlined into the loop.
template <auto kCompute>
Kernel EachRow(const Expr&, const EvalContext&) {
  return [](Arguments& arguments) {
    auto compute = [](auto&&... values) -> decltype(kCompute(values...)) {
      return kCompute(values...);
    };
    return internal::RowMapper<decltype(std::function(kCompute))>::Map(arguments, compute);
  };
}

// Function::compile for a plain function of a whole batch.
template <Column (*kCompute)(Arguments&)>
Kernel EachBatch(const Expr&, const EvalContext&) {
  return kCompute;
}

// What was made from the latest text, such as a compiled pattern. The text is most often a
// literal, and then this is made once.
template <typename Made>
class LastMade {
 public:
  template <typename Make>
  Made& For(std::string_view text, Make make) {
    if (!made_ || text != text_) [[unlikely]] {
      made_.emplace(make(text));
      text_ = text;
    }
    return *made_;
  }
  std::optional<Made>& made() { return made_; }

 private:
  std::string text_;
  std::optional<Made> made_;
};

}  // namespace moulin
