// Whatever is done to a file, reading it gives rows or an error about the file.

#include "base/random.h"
#include "formats/avro/avro_container.h"
#include "formats/format_fixture.h"

namespace moulin {
namespace {

std::string Damage(std::string bytes, Random& random) {
  for (auto count = 1 + random.Below(3); count > 0; --count) {
    const size_t place = random.Below(bytes.size());
    const char byte =
        random.Below(2) == 0 ? static_cast<char>(random.Next()) : bytes[random.Below(bytes.size())];
    bytes.replace(place, random.Below(8) == 0 ? random.Below(3) : 1, 1, byte);
  }
  return bytes;
}

class DamagedInputTest : public FormatTest, public testing::WithParamInterface<std::string> {
 protected:
  DamagedInputTest() : FormatTest(GetParam()) {}
};

TEST_P(DamagedInputTest, IsReadOrRefusedByName) {
  // The ORC library takes seconds over the damaged scale of a wider decimal.
  const std::string columns = fmt::format(
      "i INT, s STRING, n DECIMAL({}, 2), t TIMESTAMP(3), a ARRAY<DOUBLE>, r ROW<d DATE, y BYTES>",
      GetParam() == "orc" ? 18 : 20);
  const std::string sound = WriteJsonRows(
      columns, R"([{"i":1,"s":"a\"é\n","n":1.5,"t":"2026-03-02 07:59:30.25","a":[1,null]},)"
               R"({"a":[],"r":{"d":"1969-12-31","y":"AQL/"}}])");
  Random random(5);
  int refusals = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    options_[GetParam() + ".ignore-parse-errors"] = trial % 2 == 0 ? "true" : "false";
    try {
      Read(columns, Damage(sound, random));
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kData) << error.message();
      ASSERT_THAT(error.message(), testing::StartsWith(path_));
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 100);
}

INSTANTIATE_TEST_SUITE_P(, DamagedInputTest,
                         testing::Values("json", "csv", "parquet", "avro", "orc", "debezium-json",
                                         "canal-json", "maxwell-json"));

TEST(DamagedAvroTest, IsReadOrRefused) {
  AvroWriter writer(R"({"type":"array","items":["null",{"type":"map","values":"double"}]})", {});
  writer.Add(
      Value(Value::List{Value(), Value(Value::List{Value(Value::List{Value("k"), Value(1.5)})})}));
  const std::string sound = writer.Finish();
  Random random(5);
  int refusals = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    try {
      AvroReader(Damage(sound, random)).ForEach([](const Value&) {});
    } catch (const Error& error) {
      ASSERT_NE(error.kind(), ErrorKind::kBug) << error.message();
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 1000);
}

}  // namespace
}  // namespace moulin
