#include "data/column.h"

#include <gtest/gtest.h>

#include "support/random_values.h"

namespace moulin {
namespace {

TEST(Column, SliceTakeAndConcatAgreeWithAModel) {
  Random random(1);
  for (int round = 0; round < 30; ++round) {
    for (const Type& type : SampleTypes()) {
      const Column whole = RandomColumn(type, 50, random);
      const int begin = static_cast<int>(random.Below(20));
      const Column slice = whole.Slice(begin, 25);
      std::vector<Value> expected;
      for (int row = 0; row < 25; ++row) expected.push_back(ValueAt(whole, begin + row));
      RowList rows;
      for (int i = 0; i < 19; ++i) {
        rows.push_back(static_cast<int>(random.Below(26)) - 1);
        expected.push_back(rows.back() < 0 ? Value() : ValueAt(whole, begin + rows.back()));
      }
      const std::vector<Column> parts = {slice, Take(slice, rows)};
      ASSERT_EQ(ValuesOf(Concat(parts)), expected) << type.ToString();
    }
  }
}

TEST(ColumnBuilder, TruncateForgetsRows) {
  Random random(2);
  for (const Type& type : SampleTypes()) {
    const Column column = RandomColumn(type, 30, random);
    ColumnBuilder builder(type);
    builder.AppendRange(column, 0, 11);
    builder.AppendRange(RandomColumn(type, 9, random), 0, 9);
    builder.Truncate(11);
    for (int row = 11; row < 30; ++row) builder.AppendRow(column, row);
    EXPECT_EQ(ValuesOf(builder.Finish()), ValuesOf(column)) << type.ToString();
  }
}

TEST(Column, TrueRowsSkipsNullsAndBitsPastTheEnd) {
  Random random(3);
  const Column condition = RandomColumn(Type::Boolean(), 200, random).Slice(0, 131);
  RowList expected;
  for (int row = 0; row < condition.size(); ++row) {
    if (condition.IsTrue(row)) expected.push_back(row);
  }
  EXPECT_EQ(TrueRows(condition), expected);
}

}  // namespace
}  // namespace moulin
