#include "formats/format_fixture.h"

namespace moulin {
namespace {

using testing::ElementsAre;

class CsvTest : public FormatTest {
 protected:
  CsvTest() : FormatTest("csv") {}
};

TEST_F(CsvTest, AQuoteIsSpecialOnlyAtTheStartOfAField) {
  EXPECT_THAT(Read("i INT, s STRING", "1,\"a,\"\"b\"\"\nc\" \r\n2,5\" nail\n\n  \n 3, \"x\",\n,\n"),
              ElementsAre("1|a,\"b\"\nc", "2|5\" nail", "3| \"x\"", "~|"));
}

TEST_F(CsvTest, HonoursItsDialect) {
  options_ = {{"csv.field-delimiter", "\\u00a7"},
              {"csv.escape-character", "\\"},
              {"csv.quote-character", "'"},
              {"csv.allow-comments", "true"},
              {"csv.null-literal", "N"}};
  EXPECT_THAT(Read("s STRING, t STRING", " # it's\n'a§\\''§b\\§¢\\tc\nN§#"),
              ElementsAre("a§'|b§¢\tc", "~|#"));
  options_["csv.field-delimiter"] = "ab";
  EXPECT_ERROR(Input("s STRING"), "must be one character");
}

TEST_F(CsvTest, ReadsOnlyTheWantedColumnsAndParts) {
  EXPECT_THAT(Read("i INT, a ARRAY<INT>, r ROW<n INT, s STRING>", "bad,1;2,bad;x\nbad,,",
                   "r ROW<s STRING>, a ARRAY<INT>"),
              ElementsAre("(x)|[1 2]", "~|[]"));
}

TEST_F(CsvTest, NamesTheLineAndColumnOfABadRecord) {
  EXPECT_ERROR(Read("s STRING, i INT", "\"a\nb\",1\nc,x"), "data:3:3: Can't read 'x' as INT");
  EXPECT_ERROR(Read("s STRING, i INT", "a,1,2"), "data:1:5: Expected 2 fields, but found 3");
  EXPECT_ERROR(Read("s STRING, i INT", "a;1"), "Should 'csv.field-delimiter' be ';'?");
  EXPECT_ERROR(Read("s STRING, i INT", "a,1\rb,2"), "carriage return alone");
  EXPECT_ERROR(Read("s STRING, i INT", "a,1\n\"b,2\nc,3"), "data:2:1: The quote is not closed");
  EXPECT_ERROR(Read("s STRING, i INT", "a,1\nS,I"), "looks like a header");
}

TEST_F(CsvTest, IgnoringErrorsKeepsShortRowsAndDropsLongOnes) {
  options_["csv.ignore-parse-errors"] = "true";
  EXPECT_THAT(Read("i INT, n INT", "1,ten\n2\n3,4,5\n4,\"a\"b\n5,6"),
              ElementsAre("1|~", "2|~", "5|6"));
}

TEST_F(CsvTest, QuotesWhatFlinkQuotes) {
  EXPECT_EQ(WriteJsonRows("i INT, s STRING",
                          R"([{"i":-1,"s":"a b"},{"s":"a-b"},{"s":"a\"b"},{"s":"a\\b"},{"i":2}])"),
            "-1,\"a b\"\n,a-b\n,\"a\"\"b\"\n,\"a\\b\"\n2,\n");
}

TEST_F(CsvTest, RefusesToWriteWhatWouldNotReadBack) {
  options_["csv.disable-quote-character"] = "true";
  EXPECT_ERROR(WriteJsonRows("s STRING", R"({"s":"a,b"})"), "would not read back");
  options_["csv.escape-character"] = "\\";
  EXPECT_EQ(WriteJsonRows("s STRING", R"({"s":"a,b"})"), "a\\,b\n");
}

}  // namespace
}  // namespace moulin
