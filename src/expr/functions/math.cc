#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/decimal.h"
#include "expr/decimal_math.h"
#include "expr/functions/families.h"
#include "expr/functions/time_fields.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;

Column MapDoubles(Arguments& arguments, double (*compute)(double)) {
  const auto* values = arguments[0].values<double>();
  return Generate(arguments.rows(), arguments.Validity(),
                  [=](int row) { return compute(values[row]); });
}

template <double (*kCompute)(double)>
Function OfDouble(std::string_view name, std::string_view syntax, std::string_view description) {
  const auto compile = [](const Expr&, const EvalContext&) -> Kernel {
    return std::bind(MapDoubles, std::placeholders::_1, kCompute);
  };
  return {name, syntax, description, Signature({kDouble}, Type::Double().NotNull()), compile};
}

double Cotangent(double x) { return 1 / std::tan(x); }
double Degrees(double x) { return x * (180 / std::numbers::pi); }
double Radians(double x) { return x * (std::numbers::pi / 180); }
double Logarithm(double base, double x) { return std::log(x) / std::log(base); }
double BinaryLogarithm(double x) { return Logarithm(2, x); }
double Angle(double y, double x) { return std::atan2(y, x); }

double Power(double base, double exponent) {
  // Java, unlike C, leaves 1 to an infinite or undefined power undefined.
  return std::abs(base) == 1 && !std::isfinite(exponent) ? std::nan("") : std::pow(base, exponent);
}

ExprPtr ResolveLog(PendingCall& call) {
  if (call.size() == 1) return MakeCall("LN", call.args);
  return Signature({kDouble, kDouble}, Type::Double().NotNull())(call);
}

Resolver Constant(double value) {
  return [value](PendingCall& call) {
    call.RequireCount(0, 0);
    return MakeLiteral(Value(value), Type::Double());
  };
}

ExprPtr ResolveSameNumber(PendingCall& call) {
  call.RequireCount(1, 1);
  call.Require(call.type(0).IsNumeric() || (call.name == "ABS" && call.type(0).IsInterval()));
  return call.Returning(call.type(0));
}

Column Absolute(Arguments& arguments) {
  return VisitNumber(arguments[0].layout(), [&]<typename T>(T) {
    const T* values = arguments[0].values<T>();
    return Generate(arguments.rows(), arguments.Validity(), [=](int row) {
      // Subtracting from 0, unlike negating, makes 0.0 of both zeros.
      return static_cast<T>(values[row] <= 0 ? 0 - values[row] : values[row]);
    });
  });
}

Kernel CompileSign(const Expr& call, const EvalContext&) {
  const Type& type = call.type;
  if (type.Is(TypeId::kDecimal)) {
    return RowKernel([type](Int128 value) {
      return Rescale((value > 0) - (value < 0), 0, type.precision(), type.scale());
    });
  }
  return [](Arguments& arguments) {
    return VisitNumber(arguments[0].layout(), [&]<typename T>(T) {
      const T* values = arguments[0].values<T>();
      return Generate(arguments.rows(), arguments.Validity(), [=](int row) {
        return values[row] > 0 ? T{1} : values[row] < 0 ? T{-1} : values[row];
      });
    });
  };
}

ExprPtr ResolveToWhole(PendingCall& call) {
  if (call.size() == 2) return ResolveTimeRounding(call);
  call.Require(call.size() == 1 && call.type(0).IsNumeric());
  const Type& type = call.type(0);
  if (type.IsInteger()) return call.args[0];
  return call.Returning(type.IsFloating() ? type : Type::Decimal(type.precision(), 0).NotNull());
}

template <Rounding kRounding, typename T>
T ToWhole(T value) {
  return kRounding == Rounding::kFloor ? std::floor(value) : std::ceil(value);
}

template <Rounding kRounding>
Kernel CompileToWhole(const Expr& call, const EvalContext& context) {
  if (call.args.size() == 2) return CompileTimeRounding(call, context);
  if (call.type.Is(TypeId::kFloat)) return EachRow<ToWhole<kRounding, float>>(call, context);
  if (call.type.Is(TypeId::kDouble)) return EachRow<ToWhole<kRounding, double>>(call, context);
  return RowKernel([scale = call.args[0]->type.scale()](Int128 value) {
    return DropDigits(value, scale, kRounding);
  });
}

// Floating numbers are rounded as DOUBLE and integers as DECIMAL, and then cast back.
ExprPtr ResolveRound(PendingCall& call) {
  call.RequireCount(1, 2);
  const Type type = call.type(0);
  call.Require(type.IsNumeric());
  if (call.size() == 1) call.args.push_back(MakeLiteral(Value(0), Type::Int()));
  const Expr& digits = *call.args[1];
  int64_t scale = type.scale();
  if (digits.IsLiteral() && digits.type.IsInteger() && !digits.value.is_null()) {
    scale = std::min(scale, digits.value.integer());
  }
  ConformAt(call, 1, kInt);
  if (!type.Is(TypeId::kDecimal)) {
    call.CoerceAt(0, type.IsFloating() ? Type::Double() : Type::Decimal(20, 0));
    return Coerce(call.Returning(call.type(0)), type);
  }
  if (scale == type.scale()) return call.Returning(type);
  const auto kept = static_cast<int>(std::max<int64_t>(scale, 0));
  const int precision =
      std::min(type.precision() - type.scale() + kept + 1, Type::kMaxDecimalPrecision);
  return call.Returning(Type::Decimal(precision, kept).NotNull());
}

Kernel CompileRound(const Expr& call, const EvalContext&) {
  const Rounding rounding = call.IsCall("ROUND") ? Rounding::kHalfUp : Rounding::kTowardZero;
  if (call.type.IsFloating()) {
    // It is the number as it prints that is rounded, so 2.675 goes up.
    return RowKernel([rounding](double value, int32_t digits) {
      if (!std::isfinite(value)) return value;
      const Decimal exact = ShortestDecimal(value);
      const int scale = std::clamp(digits, -400, exact.scale);
      return DecimalToDouble({DropDigits(exact.unscaled, exact.scale - scale, rounding), scale});
    });
  }
  return RowKernel([rounding, from = call.args[0]->type.scale(), to = call.type](Int128 value,
                                                                                 int32_t digits) {
    const int scale = std::clamp(digits, -400, from);
    return Rescale(DropDigits(value, from - scale, rounding), scale, to.precision(), to.scale());
  });
}

// The generator that Java specifies, so that a seed gives the numbers that it does in Flink.
class JavaRandom {
 public:
  explicit JavaRandom(int64_t seed) : state_(seed ^ kMultiplier) {}

  double Fraction() {
    const int64_t high = Bits(26);
    return static_cast<double>((high << 27) + Bits(27)) * 0x1p-53;
  }

  int32_t Below(int32_t bound) {
    if (bound <= 0) throw DataError("RAND_INTEGER needs a positive bound, not {}.", bound);
    if ((bound & (bound - 1)) == 0) return static_cast<int32_t>(bound * Bits(31) >> 31);
    while (true) {
      const int64_t bits = Bits(31);
      if (bits - bits % bound + bound - 1 <= INT32_MAX) return static_cast<int32_t>(bits % bound);
    }
  }

 private:
  static constexpr uint64_t kMultiplier = 0x5DEECE66D;

  int64_t Bits(int count) {
    state_ = (state_ * kMultiplier + 11) & ((uint64_t{1} << 48) - 1);
    return static_cast<int64_t>(state_ >> (48 - count));
  }

  uint64_t state_;
};

ExprPtr ResolveRandom(PendingCall& call) {
  const bool has_bound = call.name == "RAND_INTEGER";
  call.RequireCount(has_bound, has_bound + 1);
  for (size_t i = 0; i < call.size(); ++i) ConformAt(call, i, kInt);
  return call.Returning((has_bound ? Type::Int() : Type::Double()).NotNull());
}

// A literal seed starts one sequence. Any other seeds each row anew.
Kernel CompileRandom(const Expr& call, const EvalContext& context) {
  const bool has_bound = call.type.IsInteger();
  const bool has_seed = call.args.size() > (has_bound ? 1U : 0U);
  const bool is_literal = has_seed && call.args[0]->IsLiteral() && !call.args[0]->value.is_null();
  JavaRandom random(is_literal ? call.args[0]->value.integer()
                               : static_cast<int64_t>(context.environment.make_random().Next()));
  return [=](Arguments& arguments) mutable {
    const std::vector<Column> columns = arguments.All();
    const auto generator = [&](int row) -> JavaRandom& {
      if (has_seed && !is_literal) random = JavaRandom(columns[0].At<int32_t>(row));
      return random;
    };
    if (!has_bound) {
      return Generate(arguments.rows(), arguments.Validity(),
                      [&](int row) { return generator(row).Fraction(); });
    }
    return GenerateValid(arguments.rows(), arguments.Validity(), [&](int row) {
      return generator(row).Below(columns.back().At<int32_t>(row));
    });
  };
}

}  // namespace

Functions MathFunctions() {
  const Resolver two_doubles = Signature({kDouble, kDouble}, Type::Double().NotNull());
  return {
      {"ABS", "ABS(x)", "Without its sign.", ResolveSameNumber, EachBatch<Absolute>, Always},
      {"SIGN", "SIGN(x)", "-1, 0 or 1, in the type of `x`.", ResolveSameNumber, CompileSign},
      {"FLOOR", "FLOOR(x), FLOOR(time TO unit)",
       "Rounded down to a whole number or unit. Weeks start on Sunday.", ResolveToWhole,
       CompileToWhole<Rounding::kFloor>},
      {"CEIL", "CEIL(x), CEIL(time TO unit)", "Rounded up to a whole number or unit.",
       ResolveToWhole, CompileToWhole<Rounding::kCeiling>},
      {"CEILING", "CEILING(x)", "The same as CEIL.", SynonymOf("CEIL")},
      {"ROUND", "ROUND(x [, digits])",
       "Rounded half away from zero to that many digits after the point, which may be negative.",
       ResolveRound, CompileRound},
      {"TRUNCATE", "TRUNCATE(x [, digits])", "As ROUND, but toward zero.", ResolveRound,
       CompileRound},
      {"POWER", "POWER(x, y)", "`x` to the power of `y`.", two_doubles, EachRow<Power>},
      OfDouble<std::sqrt>("SQRT", "SQRT(x)", "The square root."),
      OfDouble<std::exp>("EXP", "EXP(x)", "e to the power of `x`."),
      OfDouble<std::log>("LN", "LN(x)", "The natural logarithm."),
      OfDouble<BinaryLogarithm>("LOG2", "LOG2(x)", "The logarithm to base 2."),
      OfDouble<std::log10>("LOG10", "LOG10(x)", "The logarithm to base 10."),
      {"LOG", "LOG([base,] x)", "The logarithm to that base, or else to e.", ResolveLog,
       EachRow<Logarithm>},
      OfDouble<std::sin>("SIN", "SIN(x)", "The sine."),
      OfDouble<std::cos>("COS", "COS(x)", "The cosine."),
      OfDouble<std::tan>("TAN", "TAN(x)", "The tangent."),
      OfDouble<Cotangent>("COT", "COT(x)", "The cotangent."),
      OfDouble<std::asin>("ASIN", "ASIN(x)", "The inverse sine."),
      OfDouble<std::acos>("ACOS", "ACOS(x)", "The inverse cosine."),
      OfDouble<std::atan>("ATAN", "ATAN(x)", "The inverse tangent."),
      {"ATAN2", "ATAN2(y, x)", "The angle of the point (x, y).", two_doubles, EachRow<Angle>},
      OfDouble<std::sinh>("SINH", "SINH(x)", "The hyperbolic sine."),
      OfDouble<std::cosh>("COSH", "COSH(x)", "The hyperbolic cosine."),
      OfDouble<std::tanh>("TANH", "TANH(x)", "The hyperbolic tangent."),
      OfDouble<Degrees>("DEGREES", "DEGREES(x)", "Radians as degrees."),
      OfDouble<Radians>("RADIANS", "RADIANS(x)", "Degrees as radians."),
      {"PI", "PI()", "The number π.", Constant(std::numbers::pi)},
      {"E", "E()", "The number e.", Constant(std::numbers::e)},
      {"RAND", "RAND([seed])", "A random DOUBLE from 0 up to 1.", ResolveRandom, CompileRandom,
       nullptr, false},
      {"RAND_INTEGER", "RAND_INTEGER([seed,] bound)", "A random INT from 0 up to `bound`.",
       ResolveRandom, CompileRandom, nullptr, false},
  };
}

}  // namespace moulin
