#include <cmath>

#include "formats/format_fixture.h"
#include "formats/parquet/parquet_file.h"
#include "support/random_values.h"

namespace moulin {
namespace {

using testing::ElementsAre;

class ParquetTest : public FormatTest {
 protected:
  ParquetTest() : FormatTest("parquet") {}

  // Writes each array of JSON values as a row group.
  ParquetColumnSummary Summarise(const std::string& type, const std::vector<std::string>& groups) {
    const Schema schema = SchemaOf("v " + type);
    ParquetColumnSummary result;
    const auto writer =
        CreateParquet(Storage::Local().Create(path_), {{"v", schema[0].type, 1}}, {.codec = "zstd"},
                      [&](const ParquetSummary& summary) { result = summary.columns.at(1); });
    for (const std::string& group : groups) {
      const Column values =
          BatchFromJson(SchemaOf("v ARRAY<" + type + ">"), "{\"v\":" + group + "}")
              .columns[0]
              .items();
      writer->Write({values.size(), {values}});
      writer->Flush();
    }
    writer->Close();
    return result;
  }
};

TEST_F(ParquetTest, NestedValuesSurviveWhateverLiesUnderTheirNulls) {
  const std::string columns =
      "a ARRAY<ARRAY<BYTES>>, m MAP<INT NOT NULL, ROW<x BOOLEAN, y ARRAY<DECIMAL(38, 2)>>>, "
      "r ROW<n TINYINT NOT NULL, l ARRAY<DOUBLE NOT NULL>>, t TIMESTAMP(3), c TIME(3)";
  Random random(7);
  Batch batch{.rows = 300};
  for (const Field& field : SchemaOf(columns)) {
    const Column column = RandomColumn(field.type, batch.rows, random);
    const auto is_valid = [&](int row) { return !column.IsNull(row) && row % 7 != 0; };
    batch.columns.push_back(column.WithValidity(MakeBitmap(batch.rows, is_valid)));
  }
  batch = batch.Slice(3, 290);
  Lines expected;
  AppendLines(expected, SchemaOf(columns), batch);
  EXPECT_EQ(Read(columns, Write(SchemaOf(columns), batch)), expected);
}

TEST_F(ParquetTest, ReadsPartsOfRowsAndWidensValues) {
  const std::string file =
      WriteJsonRows("i INT, r ROW<a INT, b STRING>", R"([{"i":300,"r":{"b":"x"}},{}])");
  EXPECT_THAT(Read("r ROW<b STRING>, i BIGINT, added INT", file),
              ElementsAre("(x)|300|~", "~|~|~"));
  EXPECT_THAT(Read("r ROW<added INT>", file), ElementsAre("(~)", "~"));
  EXPECT_ERROR(Read("i TINYINT", file), "data: column 'i', in rows 1 to 2: The stored value 300");
  EXPECT_ERROR(Read("i STRING", file), "can't be read as STRING");
  EXPECT_ERROR(Read("i INT", file.substr(0, file.size() - 1)), "data: Not a sound Parquet file");
}

TEST_F(ParquetTest, BoundsSpanRowGroups) {
  const ParquetColumnSummary decimals =
      Summarise("DECIMAL(30, 1)", {"[1,null]", "[null]", "[-2,0.5]"});
  EXPECT_EQ(decimals.lowest, Value(Int128{-20}));
  EXPECT_EQ(decimals.highest, Value(Int128{10}));
  EXPECT_EQ(decimals.null_count, 2);
  EXPECT_EQ(Summarise("STRING", {R"(["é"])", R"(["z"])"}).highest, Value("é"));
}

TEST_F(ParquetTest, NanIsCountedAndIsNoBound) {
  const ParquetColumnSummary doubles = Summarise("DOUBLE", {R"(["NaN",2,-1])", "[3]"});
  EXPECT_EQ(doubles.nan_count, 1);
  EXPECT_EQ(doubles.lowest, Value(-1.0));
  EXPECT_EQ(doubles.highest, Value(3.0));
}

TEST_F(ParquetTest, OneRowGroupWithoutBoundsLeavesTheFileWithout) {
  EXPECT_EQ(Summarise("STRING", {R"(["a"])", "[\"" + std::string(9000, 'z') + "\"]"}).highest,
            Value());
}

}  // namespace
}  // namespace moulin
