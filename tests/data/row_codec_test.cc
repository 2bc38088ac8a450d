#include "data/row_codec.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/random_values.h"

namespace moulin {
namespace {

TEST(RowCodec, DecodesWhatItEncodesInEveryOrder) {
  Random random(1);
  const std::vector<Type> types = SampleTypes();
  for (int round = 0; round < 20; ++round) {
    std::vector<Column> columns;
    std::vector<SortOrder> orders;
    for (const Type& type : types) {
      columns.push_back(RandomColumn(type, 20, random));
      orders.push_back({random.Below(2) == 0, random.Below(2) == 0});
    }
    const Column encoded = EncodeRows(columns, 20, orders);
    std::vector<const char*> cursors;
    for (int row = 0; row < 20; ++row) cursors.push_back(encoded.BytesAt(row).data());
    const std::vector<Column> decoded = DecodeRows(types, cursors, orders);
    for (size_t i = 0; i < types.size(); ++i) ASSERT_EQ(ValuesOf(decoded[i]), ValuesOf(columns[i]));
    for (int row = 0; row < 20; ++row) ASSERT_EQ(cursors[row], encoded.BytesAt(row).end());
  }
}

template <typename T>
void ExpectBytesSortAsValues(const Type& type) {
  Random random(2);
  const Column column = RandomColumn(type, 40, random);
  for (const SortOrder order : {SortOrder{false, true}, SortOrder{true, false}}) {
    const Column encoded = EncodeRows({&column, 1}, 40, {&order, 1});
    for (int a = 0; a < 40; ++a) {
      for (int b = 0; b < 40; ++b) {
        if (column.IsNull(b)) continue;
        const T left = column.At<T>(order.descending ? b : a);
        const T right = column.At<T>(order.descending ? a : b);
        const bool expected = column.IsNull(a) ? !order.nulls_last : left < right;
        ASSERT_EQ(encoded.BytesAt(a) < encoded.BytesAt(b), expected) << type.ToString();
      }
    }
  }
}

TEST(RowCodec, BytesSortAsValuesDo) {
  ExpectBytesSortAsValues<int32_t>(Type::Int());
  ExpectBytesSortAsValues<double>(Type::Double());
  ExpectBytesSortAsValues<Int128>(Type::Decimal(38, 0));
  ExpectBytesSortAsValues<std::string_view>(Type::Bytes());
}

TEST(RowCodec, StoredFormatIsFixed) {
  const std::vector<Column> columns = {Repeat(Type::Int(), Value(-2), 1),
                                       Repeat(Type::String(), Value("a"), 1),
                                       Column::Nulls(Type::Double(), 1)};
  EXPECT_EQ(ToHex(EncodeRows(columns, 1).BytesAt(0)), "017ffffffe0161000000");
}

}  // namespace
}  // namespace moulin
