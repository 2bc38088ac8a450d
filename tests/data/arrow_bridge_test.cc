#include "data/arrow_bridge.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <gtest/gtest.h>

#include "support/random_values.h"

namespace moulin {
namespace {

TEST(ArrowBridgeTest, ArrowAcceptsEveryLayoutAndGivesItsSlicesBack) {
  Random random(3);
  for (Type type : SampleTypes()) {
    if (type.Is(TypeId::kMap)) type = Type::Map(type.key().NotNull(), type.value());
    const Column column = RandomColumn(type, 50, random).Slice(2, 45);
    const auto array = arrow::MakeArray(ToArrow(column, type));
    ASSERT_EQ(array->ValidateFull().ToString(), "OK") << type.ToString();
    EXPECT_EQ(ValuesOf(FromArrow(*array->Slice(3, 40)->data(), type)),
              ValuesOf(column.Slice(3, 40)));
  }
}

TEST(ArrowBridgeTest, SharesBuffers) {
  Random random(3);
  const Column column = RandomColumn(Type::BigInt(), 10, random);
  EXPECT_EQ(FromArrow(*ToArrow(column, Type::BigInt()), Type::BigInt()).values<int64_t>(),
            column.values<int64_t>());
}

}  // namespace
}  // namespace moulin
