#include <algorithm>

#include "data/decimal.h"
#include "expr/decimal_math.h"
#include "expr/functions/families.h"
#include "expr/functions/time_arithmetic.h"
#include "expr/row_kernel.h"
#include "expr/type_rules.h"

namespace moulin {
namespace {

constexpr int kMaxDigits = Type::kMaxDecimalPrecision;

struct Digits {
  int whole;
  int scale;
};

// What the result of an operator on two decimals needs, were there no limit.
Digits ResultDigits(std::string_view name, const Type& left, const Type& right) {
  const int left_whole = left.precision() - left.scale();
  const int right_whole = right.precision() - right.scale();
  const int scale = std::max(left.scale(), right.scale());
  if (name == "*") return {left_whole + right_whole + 1, left.scale() + right.scale()};
  if (name == "/") {
    return {left_whole + right.scale(), std::max(6, left.scale() + right.precision() + 1)};
  }
  if (name == "MOD") return {std::min(left_whole, right_whole), scale};
  return {std::max(left_whole, right_whole) + 1, scale};
}

// Past 38 digits the fraction gives way, down to 6 digits.
Type DecimalResult(Digits digits) {
  if (digits.whole + digits.scale <= kMaxDigits) {
    return Type::Decimal(digits.whole + digits.scale, digits.scale);
  }
  return Type::Decimal(kMaxDigits, std::max(kMaxDigits - digits.whole, std::min(digits.scale, 6)));
}

ExprPtr ResolveBinary(PendingCall& call) {
  call.RequireCount(2, 2);
  for (size_t i = 0; i < 2; ++i) {
    if (call.type(i).Is(TypeId::kNull) && call.type(1 - i).IsNumeric())
      call.CoerceAt(i, call.type(1 - i));
  }
  const Type left = call.type(0);
  const Type right = call.type(1);
  const bool is_remainder = call.name == "MOD";
  if (!left.IsNumeric() || !right.IsNumeric()) {
    call.Require(!is_remainder);
    return ResolveTimeOperator(call);
  }
  const Type common = CommonType({left, right});
  call.Require(!is_remainder || !common.IsFloating());
  if (common.Is(TypeId::kDecimal)) {
    for (size_t i = 0; i < 2; ++i) call.CoerceAt(i, AsDecimal(call.type(i)));
    const Type result = DecimalResult(ResultDigits(call.name, call.type(0), call.type(1)));
    return call.Returning(result.NotNull());
  }
  call.Unify();
  const ExprPtr result = call.Returning(common);
  return is_remainder ? Coerce(result, right) : result;
}

ExprPtr ResolveSigned(PendingCall& call) {
  if (call.size() != 1) return ResolveBinary(call);
  call.Require(call.type(0).IsNumeric() || call.type(0).IsInterval());
  return call.name == "+" ? call.args[0] : call.Returning(call.type(0));
}

// Whether the result's type holds the result of any arguments, so that none needs a check.
bool IsExact(const Expr& call) {
  if (!call.type.Is(TypeId::kDecimal) || call.args.size() == 1) return true;
  const Digits digits = ResultDigits(call.function, call.args[0]->type, call.args[1]->type);
  return digits.whole + digits.scale <= kMaxDigits;
}

template <typename Operation>
Column ApplyUnchecked(Arguments& arguments) {
  return VisitNumber(arguments[0].layout(), [&]<typename T>(T) {
    const T* left = arguments[0].values<T>();
    const T* right = arguments[1].values<T>();
    return Generate(arguments.rows(), arguments.Validity(),
                    [=](int row) { return static_cast<T>(Operation()(left[row], right[row])); });
  });
}

Column Negate(Arguments& arguments) {
  return VisitNumber(arguments[0].layout(), [&]<typename T>(T) {
    const T* values = arguments[0].values<T>();
    return Generate(arguments.rows(), arguments.Validity(),
                    [=](int row) { return static_cast<T>(-values[row]); });
  });
}

void CheckDivisor(bool is_zero) {
  if (is_zero) [[unlikely]] {
    throw DataError("Division by zero. Dividing by NULLIF(divisor, 0) would give NULL instead.");
  }
}

template <auto kOperation>
Kernel CheckedDecimalKernel(const Expr& call) {
  const int left_scale = call.args[0]->type.scale();
  const int right_scale = call.args[1]->type.scale();
  const bool negates = call.IsCall("-");
  const bool divides = call.IsCall("/") || call.IsCall("MOD");
  return RowKernel([=, type = call.type](Int128 left, Int128 right) {
    CheckDivisor(divides && right == 0);
    return kOperation({left, left_scale}, {negates ? -right : right, right_scale}, type);
  });
}

Kernel CompileDecimalSum(const Expr& call) {
  if (!IsExact(call)) return CheckedDecimalKernel<AddDecimals>(call);
  const Int128 left_factor = PowerOfTen(call.type.scale() - call.args[0]->type.scale());
  const Int128 right_factor =
      PowerOfTen(call.type.scale() - call.args[1]->type.scale()) * (call.IsCall("-") ? -1 : 1);
  return [=](Arguments& arguments) {
    const auto* left = arguments[0].values<Int128>();
    const auto* right = arguments[1].values<Int128>();
    return Generate(arguments.rows(), arguments.Validity(),
                    [=](int row) { return left[row] * left_factor + right[row] * right_factor; });
  };
}

template <typename Operation>
Kernel CompileSum(const Expr& call, const EvalContext& context) {
  if (call.args.size() == 1) return Negate;
  if (IsPointInTime(call.type)) return CompileTimeOperator(call, context);
  return call.type.Is(TypeId::kDecimal) ? CompileDecimalSum(call) : ApplyUnchecked<Operation>;
}

Kernel CompileProduct(const Expr& call, const EvalContext& context) {
  if (call.args[0]->type.layout() != call.args[1]->type.layout()) {
    return CompileTimeOperator(call, context);
  }
  return IsExact(call) ? ApplyUnchecked<std::multiplies<>>
                       : CheckedDecimalKernel<MultiplyDecimals>(call);
}

bool IsTrivialOperation(const Expr& call) { return call.type.IsNumeric() && IsExact(call); }

template <bool kRemainder>
Column DivideNumbers(Arguments& arguments) {
  return VisitNumber(arguments[0].layout(), [&]<typename T>(T) {
    const T* left = arguments[0].values<T>();
    const T* right = arguments[1].values<T>();
    const Buffer validity = arguments.Validity();
    return Generate(arguments.rows(), validity, [&](int row) -> T {
      if constexpr (std::is_floating_point_v<T>) {
        return left[row] / right[row];
      } else {
        // The processor traps on 0, and on the smallest integer divided by -1.
        if (right[row] == 0 || right[row] == -1) [[unlikely]] {
          CheckDivisor(right[row] == 0 && (!validity || GetBit(validity.get(), row)));
          return kRemainder ? 0 : -left[row];
        }
        // Many processors divide 32 bits several times faster than 64.
        if (sizeof(T) == 8 && static_cast<uint64_t>(left[row] | right[row]) >> 32 == 0) {
          const auto dividend = static_cast<uint32_t>(left[row]);
          const auto divisor = static_cast<uint32_t>(right[row]);
          return kRemainder ? dividend % divisor : dividend / divisor;
        }
        return kRemainder ? left[row] % right[row] : left[row] / right[row];
      }
    });
  });
}

Kernel CompileQuotient(const Expr& call, const EvalContext& context) {
  if (call.args[0]->type.layout() != call.args[1]->type.layout()) {
    return CompileTimeOperator(call, context);
  }
  return call.type.Is(TypeId::kDecimal) ? CheckedDecimalKernel<DivideDecimals>(call)
                                        : DivideNumbers<false>;
}

Kernel CompileRemainder(const Expr& call, const EvalContext&) {
  return call.type.Is(TypeId::kDecimal) ? CheckedDecimalKernel<DecimalRemainder>(call)
                                        : DivideNumbers<true>;
}

}  // namespace

Functions ArithmeticFunctions() {
  return {
      {"+", "a + b",
       "The sum of two numbers or intervals, or a time moved by an interval. Integers wrap around; "
       "a DECIMAL that overflows gives NULL.",
       ResolveSigned, CompileSum<std::plus<>>, IsTrivialOperation},
      {"-", "a - b, -a", "The difference, or the negation. It takes the same types as `+`.",
       ResolveSigned, CompileSum<std::minus<>>, IsTrivialOperation},
      {"*", "a * b", "The product of two numbers, or of an interval and a number.", ResolveBinary,
       CompileProduct, IsTrivialOperation},
      {"/", "a / b",
       "The quotient, cut toward zero for integers. Dividing by zero is an error, except for FLOAT "
       "and DOUBLE.",
       ResolveBinary, CompileQuotient},
      {"MOD", "MOD(a, b)", "The remainder of integers or decimals, with the sign of `a`.",
       ResolveBinary, CompileRemainder},
      {"%", "a % b", "The same as MOD.", SynonymOf("MOD")},
  };
}

}  // namespace moulin
