// Files as people and spreadsheets save them: the clean file's rows, or a message with the cure.

#include "base/log.h"
#include "formats/format_fixture.h"

namespace moulin {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kColumns = "item STRING, unit_price DOUBLE";

class OrdinaryFileTest : public FormatTest {
 protected:
  explicit OrdinaryFileTest(std::string_view format) : FormatTest(format) {
    SetNoticeHandler([notices = notices_](std::string_view text) { notices->emplace_back(text); });
  }

  // Also a row at a time, resuming after each, and in two slices that meet anywhere.
  void ExpectCleanRows(std::string_view content) {
    SCOPED_TRACE(content);
    const Lines clean = {"é|1.5", "b|~"};
    const Schema schema = SchemaOf(kColumns);
    ASSERT_EQ(Read(kColumns, content), clean);
    const auto input = Input(kColumns);
    Lines lines;
    for (FileSlice slice{path_};;) {
      const auto reader = input->Open(Storage::Local(), slice);
      const std::optional<Batch> batch = reader->Next(1);
      if (!batch) break;
      AppendLines(lines, schema, *batch);
      slice.resume_at = reader->position();
    }
    ASSERT_EQ(lines, clean);
    if (!input->CanSplit(Storage::Local(), path_)) return;
    for (int64_t cut = 1; cut < std::ssize(content); cut += 1 + cut / 64) {
      lines = Drain(*input->Open(Storage::Local(), {path_, 0, cut}), schema);
      for (const std::string& line : Drain(*input->Open(Storage::Local(), {path_, cut}), schema)) {
        lines.push_back(line);
      }
      ASSERT_EQ(lines, clean) << "cut at " << cut;
    }
  }

  std::shared_ptr<Lines> notices_ = std::make_shared<Lines>();
};

class OrdinaryCsvTest : public OrdinaryFileTest {
 protected:
  OrdinaryCsvTest() : OrdinaryFileTest("csv") {}
};

class OrdinaryJsonTest : public OrdinaryFileTest {
 protected:
  OrdinaryJsonTest() : OrdinaryFileTest("json") {}
};

TEST_F(OrdinaryCsvTest, AHeaderMayBeInAnyCaseAndOrder) {
  ExpectCleanRows("\"item\",\"unit_price\"\né,1.5\nb,\n");
  options_["csv.disable-quote-character"] = "true";
  ExpectCleanRows("\xEF\xBB\xBF\r\n\r\nUnit Price ,ITEM\r\n1.5,é\r\n\r\n,b");
  ExpectCleanRows("unit_price,item\n1.5,é\n" + std::string(400, '\n') + "unit_price,item\n,b\n");
  EXPECT_THAT(*notices_, ElementsAre());
  EXPECT_THAT(Read(kColumns, "n,item,unit_price\n0,a,1"), ElementsAre("a|1.0"));
  EXPECT_THAT(*notices_, ElementsAre(HasSubstr("does not read from its files: 'n'.")));
}

TEST_F(OrdinaryCsvTest, AHeaderThatCouldBeARowIsNeverTakenOrWrittenInSilence) {
  const std::string columns = "a STRING, b STRING, c STRING";
  EXPECT_THAT(Read(columns, "A,B,C\n1,2,3"), ElementsAre("1|2|3"));
  EXPECT_THAT(*notices_, ElementsAre(HasSubstr("'csv.header'")));
  EXPECT_ERROR(Read(columns, "a,b,x\n1,2,3"), "lacks the column 'c'");
  EXPECT_ERROR(Read(columns, "a,b,c,A\n1,2,3,4"), "data:1:7: The header names 'A' twice");
  EXPECT_ERROR(WriteJsonRows(columns, R"({"a":"a","b":"c","c":"b"})"), "read back as a header");
  options_["csv.header"] = "none";
  EXPECT_THAT(Read(columns, WriteJsonRows(columns, R"({"a":"a","b":"c","c":"b"})")),
              ElementsAre("a|c|b"));
}

TEST_F(OrdinaryCsvTest, SpacesAndEmptyRowsAreKeptWithANotice) {
  EXPECT_THAT(Read(kColumns, "unit_price, item\n1, a\n,\n,\n"), ElementsAre(" a|1.0", "|~", "|~"));
  EXPECT_THAT(*notices_, ElementsAre(HasSubstr("spaces after"), HasSubstr("delimiters alone")));
  EXPECT_ERROR(Read("a INT, b INT, c INT", "a,b,c\r1,2,3"), "carriage return alone");
}

TEST_F(OrdinaryCsvTest, ATitleNeedsTheOptionThatTheMessageNames) {
  const std::string titled = "Prices,\n\nitem,unit_price\né,1.5\nb,\n";
  EXPECT_ERROR(Read(kColumns, titled), "set 'csv.skip-lines' to 2");
  EXPECT_ERROR(Read(kColumns, "what,cost\na,1"), "header with other names, set 'csv.skip-lines'");
  options_ = {{"csv.skip-lines", "2"}, {"csv.disable-quote-character", "true"}};
  ExpectCleanRows(titled);
  EXPECT_ERROR(WriteJsonRows(kColumns, "{}"), "only for reading");
}

TEST_F(OrdinaryCsvTest, AnotherEncodingNeedsTheOptionThatTheMessageNames) {
  const auto latin = "\xE9,1.5\nb,\n"sv;
  const auto wide = "\xFF\xFE\xE9\0,\0001\0.\0005\0\n\0b\0,\0"sv;
  EXPECT_ERROR(Read(kColumns, latin), "set 'csv.charset'");
  EXPECT_ERROR(Read(kColumns, wide), "Set 'csv.charset' to 'UTF-16'");
  EXPECT_ERROR(Read(kColumns, wide.substr(2)), "Set 'csv.charset' to 'UTF-16LE'");
  options_["csv.charset"] = "windows-1252";
  ExpectCleanRows(latin);
  const std::string long_text(300'000, '\x80');
  EXPECT_EQ(Read("s STRING", long_text)[0].size(), 900'000);
  options_["csv.charset"] = "UTF-16";
  ExpectCleanRows(wide);
  EXPECT_ERROR(Read(kColumns, wide.substr(0, 5)), "not valid UTF-16 at byte 4");
  options_["csv.charset"] = "klingon";
  EXPECT_ERROR(Input(kColumns), "no known encoding");
}

TEST_F(OrdinaryCsvTest, DecimalCommasNeedTheOptionThatTheMessageNames) {
  options_["csv.field-delimiter"] = ";";
  EXPECT_ERROR(Read(kColumns, "é;1,5"), "set 'csv.decimal-separator' to ','");
  options_["csv.decimal-separator"] = ",";
  ExpectCleanRows("é;1,5\nb;");
  EXPECT_THAT(Read("n DECIMAL(4, 2)", "-1,25"), ElementsAre("-1.25"));
  EXPECT_ERROR(Read(kColumns, "é;1.234"), "no mark between thousands");
}

TEST_F(OrdinaryCsvTest, TheOrderOfDayAndMonthIsNeverGuessed) {
  const std::string columns = "d DATE, ts TIMESTAMP(0)";
  const std::string line = "02/03/2026,2.3.2026 7:59";
  EXPECT_THAT(Read(columns, "2026/3/2,2026-03-02T08:59:00+01:00"),
              ElementsAre("2026-03-02|2026-03-02 07:59:00"));
  EXPECT_THAT(*notices_, ElementsAre(HasSubstr("its time in UTC")));
  EXPECT_ERROR(Read(columns, "31/03/2026,"), "Set 'csv.date-order'");
  options_["csv.date-order"] = "dmy";
  EXPECT_THAT(Read(columns, line), ElementsAre("2026-03-02|2026-03-02 07:59:00"));
  EXPECT_ERROR(Read(columns, "02/03/26,"), "four digits");
  options_["csv.date-order"] = "mdy";
  EXPECT_THAT(Read(columns, line), ElementsAre("2026-02-03|2026-02-03 07:59:00"));
}

TEST_F(OrdinaryJsonTest, ObjectsMayBePrettyOrInAnArray) {
  for (const char* content : {
           "{\"item\":\"é\",\"unit_price\":1.5}\r\n\r\n{\"item\":\"b\"}",
           R"([{"item":"é","unit_price":1.5},{"item":"b"}])",
           "\xEF\xBB\xBF[\n  {\n    \"item\": \"é\", \"x\": [\"]\\\"}\", {}],\n"
           "    \"unit_price\": 1.5\n  },\n  {\"item\": \"b\"}\n]\n\n",
           "\n{\n  \"item\": \"é\",\n  \"unit_price\": 1.5\n}{\n\"item\": \"b\"\n}",
       }) {
    ExpectCleanRows(content);
  }
  EXPECT_THAT(Read(kColumns, "[\n]"), ElementsAre());
}

TEST_F(OrdinaryJsonTest, AnArrayOnOneLineIsReadInBatches) {
  std::string content = "[{}";
  for (int row = 1; row < 100'000; ++row) content += ",{}";
  EXPECT_EQ(Read("a INT", content + "]").size(), 100'000);
  EXPECT_EQ(Input("a INT")->Open(Storage::Local(), {path_})->Next(10)->rows, 10);
}

TEST_F(OrdinaryJsonTest, AnErrorInAnArrayIsLocatedAndACutIsNeverIgnored) {
  EXPECT_ERROR(Read("a INT", "[\n {},\n {\"a\": \"x\"}\n]"), "data:3:8: Can't read 'x'");
  EXPECT_ERROR(Read("a INT", "[\n {}\n {}\n]"), "data:3:2: Not valid JSON");
  options_["json.ignore-parse-errors"] = "true";
  EXPECT_THAT(Read("a INT", "[\n{a},\n{\"a\":1}]"), ElementsAre("1"));
  for (const char* cut : {"[\n{}", "[\n{},", "[\n{},{\"a\"", "{\n \"a\": 1\n}\n{\n \"a\": 2\n"}) {
    EXPECT_ERROR(Read("a INT", cut), "the file ends inside");
  }
}

TEST_F(OrdinaryJsonTest, KeysThatAreNotReadGetOneWarningOfEachKind) {
  Read("a INT, b INT, l ARRAY<ROW<v INT>>", R"({"a":1,"b":2,"l":[{"v":1}]})",
       "l ARRAY<ROW<v INT>>");
  EXPECT_THAT(*notices_, ElementsAre());
  Read("a INT, l ARRAY<ROW<v INT>>", "{\"l\":[{\"V\":1}],\"x\":1}\n{\"A\":1,\"y\":2}");
  EXPECT_THAT(*notices_, ElementsAre(HasSubstr("the column 'l[].v' differs in case"),
                                     HasSubstr("'x' is not read")));
}

}  // namespace
}  // namespace moulin
