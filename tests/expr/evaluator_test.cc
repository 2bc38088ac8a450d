#include "expr/evaluator.h"

#include "support/errors.h"

namespace moulin {
namespace {

ExprPtr Number(std::string_view text) { return MakeNumberLiteral(text); }
ExprPtr Text(const std::string& text) { return MakeLiteral(Value(text), Type::String()); }

Column Texts(const std::vector<std::string>& texts) {
  ColumnBuilder builder(Type::String());
  for (const std::string& text : texts) builder.AppendBytes(text);
  return builder.Finish();
}

Column Evaluate(const ExprPtr& expr, const Column& input) {
  return Evaluator({expr}, {Environment::System()}).Evaluate({input.size(), {input}})[0];
}

std::string Show(const ExprPtr& constant) {
  const Column value = Evaluate(constant, Texts({""}));
  return std::string(DisplayText(value, constant->type, {Environment::System()}).BytesAt(0));
}

TEST(Evaluator, IgnoresWhatLiesUnderANull) {
  const Buffer second_only = MakeBitmap(2, [](size_t row) { return row == 1; });
  const Column texts = Texts({"not a number", "4"}).WithValidity(second_only);
  const ExprPtr number = MakeCast(MakeColumn(0, Type::String()), Type::Int());
  const Column quotients = Evaluate(MakeCall("/", {Number("8"), number}), texts);
  EXPECT_TRUE(quotients.IsNull(0));
  EXPECT_EQ(quotients.At<int32_t>(1), 2);
}

TEST(Evaluator, AFailingConstantFailsOnlyWhenARowReachesIt) {
  const ExprPtr is_x = MakeCall("=", {MakeColumn(0, Type::String()), Text("x")});
  const ExprPtr expr =
      MakeCall("CASE", {is_x, MakeCall("/", {Number("1"), Number("0")}), Number("5")});
  EXPECT_EQ(Evaluate(expr, Texts({"a", "b"})).At<int32_t>(1), 5);
  EXPECT_ERROR(Evaluate(expr, Texts({"a", "x"})), "Division by zero");
}

TEST(Evaluator, FoldsConstantsButNotTheClockOrChance) {
  const EvalContext context = {Environment::System()};
  const ExprPtr sum =
      MakeCall("+", {MakeCall("*", {Number("2"), Number("1.5")}), MakeCall("RAND", {})});
  EXPECT_EQ(ToString(*FoldConstants(sum, context), {}), "3.0 + RAND()");
  EXPECT_FALSE(FoldConstants(MakeCall("NOW", {}), context)->IsLiteral());
  EXPECT_EQ(Show(MakeCall("=", {MakeCall("UUID", {}), MakeCall("UUID", {})})), "FALSE");
}

TEST(Evaluator, ReadsTheClockOnceInBatchModeAndOftenInStreaming) {
  ManualClock clock(5000);
  const Environment& system = Environment::System();
  const Environment environment = {clock, system.storage, system.memory, system.make_random};
  int64_t watermark = kMinTime;
  const ExprList exprs = {MakeCall("NOW", {}), MakeCall("CURRENT_ROW_TIMESTAMP", {}),
                          MakeCall("CURRENT_WATERMARK", {MakeColumn(0, Type::Timestamp(3))})};
  Evaluator streaming(exprs, {.environment = environment, .watermark = &watermark});
  Evaluator batch(exprs, {.environment = environment, .query_start_millis = 1000});
  EXPECT_TRUE(streaming.Evaluate({1})[2].IsNull(0));
  clock.Advance(1);
  watermark = 42;
  EXPECT_EQ(streaming.Evaluate({1})[0].At<int64_t>(0), 5001);
  EXPECT_EQ(streaming.Evaluate({1})[2].At<int64_t>(0), 42);
  EXPECT_EQ(batch.Evaluate({1})[0].At<int64_t>(0), 1000);
  EXPECT_EQ(batch.Evaluate({1})[1].At<int64_t>(0), 5001);
}

TEST(Evaluator, BoundsTimeAndMemory) {
  EXPECT_ERROR(Show(MakeCall("REGEXP", {Text(std::string(60, 'a') + "!"), Text("^(a|aa)+$")})),
               "backtracks too much");
  EXPECT_ERROR(Show(MakeCall("REPEAT", {Text("abc"), Number("2000000000")})), "over 256 MB");
  const auto nest = [] {
    ExprPtr expr = MakeColumn(0, Type::Int());
    for (int depth = 0; depth < 60; ++depth) expr = MakeCall("NULLIF", {expr, Number("1")});
  };
  EXPECT_ERROR(nest(), "too complex");
}

TEST(Functions, MistakesAreExplained) {
  EXPECT_ERROR(MakeCall("UPPPER", {}), "Did you mean 'UPPER'?");
  EXPECT_ERROR(MakeCall("LEFT", {Number("1")}), "Can't apply LEFT to (INT). It is used as: LEFT(");
}

// Flink's answers to these are wrong, so no recorded case can pin ours.
TEST(Functions, AreRightWhereFlinkIsNot) {
  const auto symbol = [](const char* text) {
    return MakeLiteral(Value(text), Type(TypeId::kSymbol));
  };
  const auto timestamp = [](const char* text) {
    return MakeCall("TIMESTAMP LITERAL", {Text(text)});
  };
  EXPECT_EQ(Show(MakeCall("LIKE", {Text("a"), Text("")})), "FALSE");
  EXPECT_EQ(Show(MakeCall("HOUR", {timestamp("1969-12-31 23:59:59.5")})), "23");
  EXPECT_EQ(Show(MakeCall("CEIL", {timestamp("2024-02-01 10:00:00"), symbol("MONTH")})),
            "2024-03-01 00:00:00");
  EXPECT_EQ(Show(MakeCall("INTERVAL LITERAL",
                          {Text("2"), symbol("WEEK"), symbol("WEEK"), Number("2"), Number("6")})),
            "+14 00:00:00.000");
  EXPECT_EQ(Show(MakeCall("ASCII", {Text("é")})), "233");
  EXPECT_EQ(Show(MakeCall("LPAD", {Text("😀"), Number("2"), Text("x")})), "x😀");
  EXPECT_EQ(Show(MakeCall("OVERLAY", {Text("abc"), Text("x"), Number("2"), Number("0")})), "axbc");
  EXPECT_EQ(Show(MakeCall("ROUND", {Number("12.35"), MakeCall("ABS", {Number("1")})})), "12.40");
  EXPECT_EQ(Show(MakeCall("IS JSON", {Text("1 x"), symbol("VALUE")})), "FALSE");
  EXPECT_EQ(
      Show(MakeCall("CONVERT_TZ", {Text("2024-01-01 00:00:00"), Text("UTC"), Text("+08:00")})),
      "2024-01-01 08:00:00");
}

}  // namespace
}  // namespace moulin
