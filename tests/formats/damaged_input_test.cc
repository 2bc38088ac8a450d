// Whatever is done to a file or a message, reading it gives rows or an error about it.

#include <algorithm>

#include "base/log.h"
#include "formats/avro/avro_container.h"
#include "formats/compression.h"
#include "formats/format_fixture.h"
#include "support/fuzzing.h"

namespace moulin {
namespace {

constexpr std::string_view kColumns =
    "i INT, s STRING, n DECIMAL(20, 2), t TIMESTAMP(3), a ARRAY<DOUBLE>, r ROW<d DATE, y BYTES>";
constexpr std::string_view kRows =
    R"([{"i":1,"s":"a\"é\n","n":1.5,"t":"2026-03-02 07:59:30.25","a":[1,null],"m":{"k":true}},)"
    "\n"
    R"( {"s":"b","a":[],"r":{"d":"1969-12-31","y":"AQL/"}}])";

void ExpectDataError(const Error& error) {
  EXPECT_EQ(error.kind(), ErrorKind::kData) << error.message();
}

class FormatFuzz : public FormatTest, public testing::WithParamInterface<std::string> {
 protected:
  FormatFuzz() : FormatTest(GetParam()) {
    SetNoticeHandler([](std::string_view /*text*/) {});
    if (GetParam() == "raw") columns_ = "s STRING";
    // The ORC library takes seconds over the damaged scale of a wider decimal.
    if (GetParam() == "orc") columns_.replace(columns_.find("20"), 2, "18");
    if (GetParam() != "raw" && GetParam() != "csv") columns_ += ", m MAP<STRING, BOOLEAN>";
  }

  std::string WriteRows() {
    std::string rows(kRows);
    std::ranges::replace(rows, '\n', ' ');
    return WriteJsonRows(columns_, rows);
  }

  // By the input, so that one which is printed fails again.
  void ChooseOptions(const std::string& input) {
    options_ = {{GetParam() + ".ignore-parse-errors", input.size() % 2 == 0 ? "true" : "false"}};
    if (input.size() % 3 == 0) options_[GetParam() + ".date-order"] = "dmy";
  }

  std::string columns_{kColumns};
};

using FileFuzz = FormatFuzz;
using MessageFuzz = FormatFuzz;

TEST_P(FileFuzz, IsReadOrRefusedByName) {
  std::vector<std::string> seeds = {WriteRows()};
  // Without compression, a change reaches the decoder.
  options_ = {
      {"avro.codec", "null"}, {"orc.compress", "none"}, {"parquet.compression", "uncompressed"}};
  seeds.push_back(WriteRows());
  if (GetParam() == "csv")
    seeds.emplace_back("\xEF\xBB\xBFS,I,n,t,a,r,x\r\nb,1,,2026/3/2 7:59,1;2,,\r\n");
  if (GetParam() == "json") seeds.insert(seeds.end(), {std::string(kRows), "{\n \"i\": 1\n}\n{}"});
  const auto read = [&](const std::string& content) {
    ChooseOptions(content);
    Read(columns_, content);
  };
  Fuzz(seeds, 1000, read, [&](const Error& error) {
    ExpectDataError(error);
    EXPECT_THAT(error.message(), testing::StartsWith(path_));
  });
}

INSTANTIATE_TEST_SUITE_P(, FileFuzz,
                         testing::Values("json", "csv", "raw", "parquet", "avro", "orc",
                                         "debezium-json", "canal-json", "maxwell-json"));

TEST_P(MessageFuzz, IsReadOrRefused) {
  const Schema schema = SchemaOf(columns_);
  std::string rows(kRows);
  std::ranges::replace(rows, '\n', ' ');
  std::vector<std::string> seeds(2);
  for (int row = 0; row < 2; ++row) {
    format_->make_encoder(schema, {})
        ->Encode(BatchFromJson(schema, rows).Slice(row, 1), seeds[row]);
    seeds[row].pop_back();
  }
  const auto read = [&](const std::string& message) {
    ChooseOptions(message);
    const std::string padded = message + std::string(1 + kRecordPadding, '\n');
    const std::string_view record(padded.data(), message.size());
    const auto decoder = format_->make_decoder({schema, schema, options_});
    const std::optional<BadRecord> bad = decoder->Decode({&record, 1});
    const size_t origins = decoder->origins().size();
    Lines lines;
    AppendLines(lines, schema, decoder->Finish());
    EXPECT_EQ(lines.size(), origins);
    if (bad) throw DataError("{}", bad->reason);
  };
  Fuzz(seeds, 1000, read, ExpectDataError);
}

INSTANTIATE_TEST_SUITE_P(, MessageFuzz, testing::Values("json", "csv", "avro", "debezium-json"));

TEST(AvroFuzz, AManifestIsReadOrRefused) {
  AvroWriter writer(R"({"type":"array","items":["null",{"type":"map","values":"double"}]})", {});
  writer.Add(
      Value(Value::List{Value(), Value(Value::List{Value(Value::List{Value("k"), Value(1.5)})})}));
  Fuzz(
      {writer.Finish()}, 3000,
      [](const std::string& bytes) { AvroReader(bytes).ForEach([](const Value&) {}); },
      [](const Error& error) { EXPECT_NE(error.kind(), ErrorKind::kBug) << error.message(); });
}

TEST(CompressionFuzz, AStreamIsReadOrRefused) {
  std::vector<std::string> seeds;
  for (const char codec : {0, 1, 2, 3}) {
    seeds.push_back(codec + Compress(static_cast<Compression>(codec), kRows));
  }
  const auto read = [](const std::string& bytes) {
    if (!bytes.empty())
      Decompress(static_cast<Compression>(bytes[0] & 3), bytes.substr(1), 1 << 20);
  };
  Fuzz(seeds, 1000, read, ExpectDataError);
}

}  // namespace
}  // namespace moulin
