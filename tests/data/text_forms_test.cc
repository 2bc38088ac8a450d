#include <chrono>

#include "data/calendar.h"
#include "data/decimal.h"
#include "data/floating_text.h"
#include "support/errors.h"
#include "support/random_values.h"

namespace moulin {
namespace {

std::string Reformat(std::string_view text, int precision, int scale) {
  const ParsedDecimal parsed = ParseDecimal(text, precision, scale);
  if (!parsed.unscaled) return parsed.is_number ? "overflow" : "invalid";
  std::string out;
  AppendDecimal(out, *parsed.unscaled, scale);
  return out;
}

TEST(Decimal, ParsingRoundsHalfUp) {
  EXPECT_EQ(Reformat("-1.005", 5, 2), "-1.01");
  EXPECT_EQ(Reformat(".05e1", 1, 0), "1");
  EXPECT_EQ(Reformat("12E2", 6, 2), "1200.00");
  EXPECT_EQ(Reformat("1e-99999999999", 3, 3), "0.000");
  EXPECT_EQ(Reformat("99.95", 3, 1), "overflow");
  EXPECT_EQ(Reformat(std::string(39, '9'), 38, 0), "overflow");
  for (const char* text : {"", ".", "1.2.3", "1e", "-", "1x"}) {
    EXPECT_EQ(Reformat(text, 5, 0), "invalid");
  }
}

TEST(Calendar, AgreesWithTheStandardLibrary) {
  for (int days = -800'000; days < 3'000'000; days += 397) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = CivilFromDays(days);
    ASSERT_EQ(std::chrono::year(date.year) / date.month / date.day, expected);
    ASSERT_EQ(DaysFromCivil(date), days);
  }
}

TEST(Calendar, TimestampsBefore1970) {
  std::string out;
  AppendTimestamp(out, -10, 5);
  EXPECT_EQ(out, "1969-12-31 23:59:59.99999");
  EXPECT_FALSE(MakeTimestamp(10'000'000'000, 0, 9));
}

TEST(Floating, PrintsAsJavaDoes) {
  std::string out;
  for (const double value : {100.0, 1e7, 1e-5, -0.0, 0.001}) AppendFloating(out += ' ', value);
  EXPECT_EQ(out, " 100.0 1.0E7 1.0E-5 -0.0 0.001");
  EXPECT_EQ(ParseFloating<double>(" +1.5d "), 1.5);
  EXPECT_FALSE(ParseFloating<double>("inf"));
}

TEST(Type, TextReadsBack) {
  std::vector<Type> types = SampleTypes();
  types.push_back(
      Type::Row({{"a`, b", Type::TimestampLtz(9).NotNull()}, {"", Type(TypeId::kIntervalMillis)}}));
  for (const Type& type : types) EXPECT_EQ(Type::Parse(type.ToString()), type);
  EXPECT_ERROR(Type::Parse("DECIMAL(39, 0)"), "not a type");
}

}  // namespace
}  // namespace moulin
