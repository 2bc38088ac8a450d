#include "data/partition_transform.h"

#include <gtest/gtest.h>

#include "iceberg/single_value.h"
#include "support/rows_as_text.h"

namespace moulin::iceberg {
namespace {

std::string Apply(std::string_view transform_text, const std::string& type_text,
                  const std::string& json) {
  const Schema schema = SchemaOf("v " + type_text);
  const Transform transform = *Transform::Parse(transform_text);
  const Column source = BatchFromJson(schema, "{\"v\":" + json + "}").columns[0];
  return DescribePartitionValue(transform, schema[0].type,
                                ValueAt(transform.Apply(schema[0].type, source), 0));
}

// The hashes are those in the specification's appendix, less their sign bit.
TEST(TransformTest, BucketsHashAsTheSpecificationSays) {
  const auto expect_hash = [](const std::string& type, const std::string& json, int32_t hash) {
    EXPECT_EQ(Apply("bucket[2147483647]", type, json), std::to_string(hash & INT32_MAX)) << type;
  };
  expect_hash("INT", "34", 2017239379);
  expect_hash("BIGINT", "34", 2017239379);
  expect_hash("DECIMAL(4, 2)", "14.20", -500754589);
  expect_hash("DATE", R"("2017-11-16")", -653330422);
  expect_hash("TIME(0)", R"("22:31:08")", -662762989);
  expect_hash("TIMESTAMP(3)", R"("2017-11-16T22:31:08")", -2047944441);
  expect_hash("TIMESTAMP_LTZ(6)", R"("2017-11-16T14:31:08.000001-08:00")", -1207196810);
  expect_hash("STRING", R"("iceberg")", 1210000089);
  expect_hash("BYTES", R"("AAECAw==")", -188683207);
}

TEST(TransformTest, RoundsDownBelowZero) {
  const std::string last_moment = R"("1969-12-31 23:59:59.999")";
  EXPECT_EQ(Apply("hour", "TIMESTAMP(3)", last_moment), "1969-12-31-23");
  EXPECT_EQ(Apply("day", "TIMESTAMP(6)", last_moment), "1969-12-31");
  EXPECT_EQ(Apply("month", "TIMESTAMP(3)", last_moment), "1969-12");
  EXPECT_EQ(Apply("year", "DATE", R"("1969-12-31")"), "1969");
  EXPECT_EQ(Apply("truncate[10]", "TINYINT", "-128"), "-130");
  EXPECT_EQ(Apply("truncate[50]", "DECIMAL(4, 2)", "-0.05"), "-0.50");
}

TEST(BoundsTest, AShortenedUpperBoundIsStillOne) {
  const auto shorten = [](const Type& type, const char* text) {
    return ShortenUpperBound(type, Value(text), 2);
  };
  EXPECT_EQ(shorten(Type::String(), "é東"), Value("é東"));
  EXPECT_EQ(shorten(Type::String(), "éaz"), Value("éb"));
  EXPECT_EQ(shorten(Type::String(), "a\uD7FFz"), Value("a\uE000"));
  EXPECT_EQ(shorten(Type::String(), "a\U0010FFFFz"), Value("b"));
  EXPECT_EQ(shorten(Type::Bytes(), "\xFF\xFF\x01"), Value());
}

}  // namespace
}  // namespace moulin::iceberg
