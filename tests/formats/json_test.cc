#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/random.h"
#include "formats/format_fixture.h"

namespace moulin {
namespace {

using testing::ElementsAre;

class JsonTest : public FormatTest {
 protected:
  JsonTest() : FormatTest("json") {
    SetNoticeHandler([](std::string_view /*text*/) {});
  }
};

TEST_F(JsonTest, FindsFieldsInAnyOrderAndFillsTheAbsentWithNulls) {
  EXPECT_THAT(Read("a INT, r ROW<x INT, y STRING>", R"({"a":1,"r":{"y":"p","z":[{}],"x":2}}
 { "r" : {} , "a" : 3 }
{"A":4}
{"r":{"x":5},"\u0061":6}
{"a":7,"r":{"y":"q"},"a":8,"r":{"x":9}}
null
[{"a":10},{"r":null}])"),
              ElementsAre("1|(2 p)", "3|(~ ~)", "~|~", "6|(5 ~)", "8|(9 ~)", "10|~", "~|~"));
}

TEST_F(JsonTest, CoercesAsFlinkDoes) {
  EXPECT_THAT(Read("i INT, l BIGINT, n DECIMAL(6, 2), b BOOLEAN, s STRING",
                   R"({"i":" 3 ","l":9007199254740993,"n":"12.345","b":" true ","s":1.50}
{"i":1.9,"l":-1e3,"n":1e2,"b":1,"s":{"a": 1.50, "b":["\u00e9\/",1e2, {}]}})"),
              ElementsAre("3|9007199254740993|12.35|true|1.50",
                          R"(1|-1000|100.00|false|{"a":1.5,"b":["é/",100.0,{}]})"));
}

TEST_F(JsonTest, ReadsIntegersOfEveryLength) {
  for (std::string digits = "9"; digits.size() < 19; digits += char('0' + digits.size() % 10)) {
    EXPECT_THAT(Read("l BIGINT", R"({"l":)" + digits + "}"), ElementsAre(digits));
  }
  EXPECT_ERROR(Read("i INT", R"({"i":2147483648})"), "data:1:6: Can't read '2147483648' as INT");
}

TEST_F(JsonTest, ReadsTimes) {
  EXPECT_THAT(Read("t TIMESTAMP(3), z TIMESTAMP_LTZ(6)",
                   R"({"t":"1969-12-31 23:59:59.9999","z":"2024-02-29T13:45:30.5+01:00"}
{"t":"1969-12-31 23:59:59","z":"2024-02-29T13:45:30Z"})"),
              ElementsAre("1969-12-31 23:59:59.999|2024-02-29 12:45:30.5Z",
                          "1969-12-31 23:59:59|2024-02-29 13:45:30Z"));
  EXPECT_ERROR(Read("t TIMESTAMP(3)", R"({"t":"2023-02-29 00:00:00"})"), "for 't'");
  EXPECT_ERROR(Read("t TIMESTAMP(9)", R"({"t":"2400-01-01 00:00:00"})"), "for 't'");
}

TEST_F(JsonTest, ReadsCollections) {
  EXPECT_THAT(Read("g ARRAY<ARRAY<ROW<v INT>>>, m MAP<STRING, ROW<v INT>>",
                   R"({"g":[[{},{"v":1}],[],null],"m":{"a":{"v":1},"b":{},"a":{"v":2}}})"),
              ElementsAre("[[(~) (1)] [] ~]|[(a (2)) (b (~))]"));
  EXPECT_ERROR(Input("m MAP<INT, INT>"), "keys must be strings");
}

TEST_F(JsonTest, UnescapesStrings) {
  EXPECT_THAT(Read("s STRING", "{\"s\":\"\\ud83d\\ude00\\n\\\"\"}\n{\"s\":\"a\tb\"}"),
              ElementsAre("😀\n\"", "a\tb"));
}

TEST_F(JsonTest, NamesTheLineAndColumnOfABadRecord) {
  EXPECT_ERROR(Read("a INT", "{}\n{\"é\":1,\"a\":\"x\"}"), "data:2:12: Can't read 'x' as INT");
  EXPECT_ERROR(Read("a INT", "{\"a\":\n{\"a\":1}\n"), "data:1:6: Not valid JSON: the line ends");
  EXPECT_ERROR(Read("a INT", "{}\n{\"b\":\"\xFF\"}"), "data:2:7: The text is not valid UTF-8");
  EXPECT_ERROR(Read("a INT", "{} {}"), "data:1:4: Not valid JSON");
  EXPECT_ERROR(Read("a INT NOT NULL", "{}"), "'a' is missing");
  EXPECT_ERROR(Read("a INT", "{\"b\":" + std::string(100'000, '[')), "levels deep");
}

TEST_F(JsonTest, IgnoringErrorsDropsOnlyWhatIsBad) {
  options_["json.ignore-parse-errors"] = "true";
  EXPECT_THAT(Read("a INT, r ROW<s STRING, l ARRAY<INT>>", R"({"a":"x","r":{"l":[1,"y"]}}
{"a":2,"r":{"s":"half","l":[1,
{"a":3,"r":{"s":"\t"}}
not json
{"a":4,"r":5})"),
              ElementsAre("~|(~ [1 ~])", "3|(\t ~)", "4|~"));
}

TEST_F(JsonTest, CanFailOnAMissingField) {
  options_["json.fail-on-missing-field"] = "true";
  EXPECT_THAT(Read("a INT", R"({"a":null})"), ElementsAre("~"));
  EXPECT_ERROR(Read("a INT, b INT", R"({"a":1})"), "'b' is missing");
}

TEST_F(JsonTest, AcceptsJustWhatAnotherParserAcceptsEvenInUnreadFields) {
  const std::string sound = R"({"id":7,"x":{"a":[1,-2.5e+3,true,null],"b":"p\n\\q"},"y":[[],{}]})";
  constexpr std::string_view kBytes = "{}[]:,\"\\ 01-+.et";
  Random random(1);
  std::string content;
  size_t sound_count = 0;
  options_["json.ignore-parse-errors"] = "true";
  for (int trial = 0; trial < 3000; ++trial) {
    std::string line = sound;
    const size_t place = 8 + random.Below(line.size() - 8);
    line.replace(place, random.Below(2), random.Below(2), kBytes[random.Below(kBytes.size())]);
    // That parser also refuses a number that is too large for a double.
    if (line.find("e+3,") == std::string::npos) continue;
    const size_t expected = nlohmann::json::accept(line) ? 1 : 0;
    ASSERT_EQ(Read("id INT", line).size(), expected) << line;
    content += line + "\n";
    sound_count += expected;
  }
  // Together they are indexed without simdjson, since some leave a string open.
  EXPECT_EQ(Read("id INT", content).size(), sound_count);
}

TEST_F(JsonTest, WritesAsFlinkDoes) {
  const std::string row =
      R"({"d":1.0E10,"nan":"NaN","n":10.00,"ts":"2024-02-29 13:45:00.1","y":"AQL/",)"
      R"("a":["\"\u0007",null],"m":{"k":{"v":null}}})";
  EXPECT_EQ(WriteJsonRows("d DOUBLE, nan FLOAT, n DECIMAL(8, 2), ts TIMESTAMP(3), y BYTES, "
                          "a ARRAY<STRING>, m MAP<STRING, ROW<v INT>>",
                          row),
            row + "\n");
  options_["json.encode.decimal-as-plain-number"] = "false";
  EXPECT_EQ(WriteJsonRows("a ARRAY<DECIMAL(8, 2)>", R"({"a":[10,1200.5,0,-250]})"),
            "{\"a\":[1E+1,1200.5,0,-2.5E+2]}\n");
}

}  // namespace
}  // namespace moulin
