// Calls every function on columns of awkward values. Whatever a call gives for a row must not
// depend on the rows around it, on what lies under their nulls, or on whether it is a literal.

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "expr/evaluator.h"

namespace moulin {
namespace {

constexpr int kRows = 11;

std::vector<Type> ColumnTypes() {
  return {Type::Boolean(),
          Type(TypeId::kTinyInt),
          Type::Int(),
          Type::Int(),
          Type::BigInt(),
          Type(TypeId::kFloat),
          Type::Double(),
          Type::Decimal(5, 2),
          Type::Decimal(38, 0),
          Type::Decimal(38, 37),
          Type::String(),
          Type::String(),
          Type::String(),
          Type::String(),
          Type::Bytes(),
          Type::Date(),
          Type(TypeId::kTime),
          Type::Timestamp(3),
          Type::Timestamp(9),
          Type::TimestampLtz(3),
          Type(TypeId::kIntervalMonths),
          Type(TypeId::kIntervalMillis),
          Type::Array(Type::Int()),
          Type::Array(Type::String()),
          Type::Map(Type::String(), Type::Array(Type::Double())),
          Type::Row({{"a", Type::Int()}, {"b", Type::String()}})};
}

template <typename T>
T OneOf(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.Below(choices.size())];
}

Value RandomValue(Random& random, const Type& type) {
  Value::List parts;
  switch (type.layout()) {
    case Layout::kBits:
      return Value(random.Below(2) == 0);
    case Layout::kFloat:
    case Layout::kDouble:
      return Value(OneOf<double>(random, {0.0, -0.0, 2.5, -1e30, 5e-324, NAN, INFINITY}));
    case Layout::kInt128: {
      Int128 digits = 0;
      for (int count = OneOf(random, {0, 2, type.precision()}); count > 0; --count) {
        digits = digits * 10 + OneOf(random, {9, 9, 5, 0});
      }
      return Value(digits * OneOf(random, {1, -1}));
    }
    case Layout::kBytes:
      return Value(OneOf(random, {"",
                                  "a",
                                  "é😀 b",
                                  "\xF0\x9F",
                                  "\x80",
                                  "-12.5",
                                  "%_\\",
                                  "(a|b)*",
                                  "[",
                                  "2024-02-29 13:45:30",
                                  "yyyy-MM-dd[ HH:mm:ss]",
                                  "UTF-16",
                                  "%s %05d %.2e",
                                  "{\"a\":[1,{\"b\":null}]}",
                                  "$.a[1:]",
                                  "$..[?(@.b)]",
                                  "HOST",
                                  "http://u@h:1/p?a=b#c",
                                  "Asia/Tokyo",
                                  "a=1,a=2"}));
    case Layout::kList:
      for (uint64_t count = random.Below(4); count > 0; --count) {
        const bool is_null = type.Is(TypeId::kArray) && random.Below(4) == 0;
        parts.push_back(is_null ? Value() : RandomValue(random, type.item()));
      }
      return Value(parts);
    case Layout::kStruct:
      for (const Field& field : type.fields()) parts.push_back(RandomValue(random, field.type));
      return Value(parts);
    default: {
      // The extremes of an INT are left out: as lengths they would make huge strings.
      const bool is_wide = type.layout() == Layout::kInt64;
      return Value(OneOf<int64_t>(random, {0, 1, 2, -1, -3, 45, 256, is_wide ? INT64_MAX : 127,
                                           is_wide ? INT64_MIN : -128}));
    }
  }
}

class RandomCalls : public testing::Test {
 protected:
  RandomCalls() {
    for (const Type& type : types_) {
      ColumnBuilder builder(type);
      for (int row = 0; row < kRows + 3; ++row) AppendValue(builder, RandomValue(random_, type));
      const Buffer valid = MakeBitmap(kRows + 3, [&](size_t) { return random_.Below(5) > 0; });
      batch_.columns.push_back(builder.Finish().WithValidity(valid).Slice(2, kRows));
    }
  }

  // Types come in runs, since most functions take several arguments of one type.
  ExprList RandomArguments() {
    ExprList args;
    auto column = static_cast<int>(random_.Below(types_.size()));
    for (uint64_t count = random_.Below(5); count > 0; --count) {
      if (random_.Below(8) == 0) {
        const char* word = OneOf(random_, {"MONTH", "WEEK", "SECOND", "BOTH", "NULL"});
        args.push_back(MakeLiteral(Value(word), Type(TypeId::kSymbol)));
        continue;
      }
      args.push_back(MakeColumn(column, types_[column]));
      const auto any = static_cast<int>(random_.Below(types_.size()));
      column = OneOf(random_, {column, any, any, 2 + any % 2, 10 + any % 4});
    }
    return args;
  }

  std::optional<Column> TryEvaluate(const ExprPtr& expr, const Batch& batch) const {
    try {
      return Evaluator({expr}, context_).Evaluate(batch)[0];
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kData) << error.message();
      return std::nullopt;
    }
  }

  ExprPtr WithLiterals(const ExprPtr& expr, int row) const {
    if (expr->IsColumn()) return MakeLiteral(ValueAt(batch_.columns[expr->index], row), expr->type);
    Expr copy = *expr;
    for (ExprPtr& arg : copy.args) arg = WithLiterals(arg, row);
    return std::make_shared<Expr>(std::move(copy));
  }

  void Check(const ExprPtr& expr) {
    SCOPED_TRACE(ToString(*expr, {}));
    const std::optional<Column> whole = TryEvaluate(expr, batch_);
    if (whole) {
      ASSERT_EQ(whole->size(), kRows);
      ASSERT_EQ(whole->layout(), expr->type.layout());
    }
    if (!IsDeterministic(*expr)) return;
    bool any_fails = false;
    for (int row = 0; row < kRows; ++row) {
      const std::optional<Column> alone = TryEvaluate(WithLiterals(expr, row), {.rows = 1});
      any_fails = any_fails || !alone;
      if (!whole || !alone) continue;
      EXPECT_TRUE(ValueAt(*whole, row) == ValueAt(*alone, 0))
          << ToString(*WithLiterals(expr, row), {});
    }
    EXPECT_EQ(any_fails, !whole);
  }

  // Fixed, unless --gtest_random_seed gives another.
  Random random_{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
  const std::vector<Type> types_ = ColumnTypes();
  const EvalContext context_ = {Environment::System(), "America/New_York"};
  Batch batch_ = {.rows = kRows};
};

TEST_F(RandomCalls, FunctionsTreatEachRowAlone) {
  int checked = 0;
  for (const std::string& name : ScalarFunctionNames()) {
    for (int attempt = 0, accepted = 0; attempt < 300 && accepted < 12; ++attempt) {
      ExprPtr call;
      try {
        call = MakeCall(name, RandomArguments());
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::kUser) << name << ": " << error.message();
        continue;
      }
      Check(call);
      ++accepted;
      ++checked;
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST_F(RandomCalls, CastsTreatEachRowAlone) {
  for (int from = 0; from < std::ssize(types_); ++from) {
    for (const Type& to : types_) {
      ExprPtr cast;
      try {
        cast = MakeCast(MakeColumn(from, types_[from]), to, /*is_try=*/random_.Below(2) == 0);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::kUser) << error.message();
        continue;
      }
      Check(cast);
    }
  }
}

}  // namespace
}  // namespace moulin
