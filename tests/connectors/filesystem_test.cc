#include "connectors/connector_fixture.h"

namespace moulin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class FilesystemTest : public ConnectorTest {
 protected:
  TableUse Csv(std::string_view columns, OptionMap options = {},
               std::vector<PartitionField> partitioning = {}) {
    options.insert({{"connector", "filesystem"}, {"format", "csv"}, {"path", folder_ / "t"}});
    return Table(columns, options, std::move(partitioning));
  }
  void Put(std::string_view name, std::string_view content) {
    storage_.WriteAll(JoinPath(folder_ / "t", name), content);
  }
};

TEST_F(FilesystemTest, ReadsFoldersButNotHiddenFiles) {
  for (const char* name : {"a", "sub/b", ".hidden", "_SUCCESS", "_tmp/c"}) Put(name, "1");
  TableUse table = Csv("id INT, name STRING");
  table.table.columns[1].kind = TableColumn::Kind::kMetadata;
  table.table.columns[1].metadata_key = "file.name";
  EXPECT_THAT(Select(table), ElementsAre("1|a", "1|b"));
  table.table.options["source.path.regex-pattern"] = ".*/t/[a-z]";
  EXPECT_THAT(Select(table), ElementsAre("1|a"));
}

TEST_F(FilesystemTest, SplitsOnlyWhereRecordBoundariesAreCertain) {
  Put("a", std::string(1000, '\n'));
  const auto count_splits = [&](OptionMap options, int parallelism) {
    options["source.min-split-size"] = "1";
    const auto splits = registry_.MakeSource(Csv("s STRING", options), {})
                            ->CreateEnumerator({environment_, 0, parallelism}, std::nullopt);
    int count = 0;
    while (splits->Next(0)) ++count;
    return count;
  };
  EXPECT_EQ(count_splits({}, 4), 1);
  EXPECT_EQ(count_splits({{"csv.disable-quote-character", "true"}}, 4), 4);
  EXPECT_EQ(count_splits({{"csv.disable-quote-character", "true"}}, 1), 1);
}

TEST_F(FilesystemTest, MonitoringFindsEachNewFileOnceAcrossARestore) {
  const Schema columns = SchemaOf("id INT");
  const auto source =
      registry_.MakeSource(Csv("id INT", {{"source.monitor-interval", "1 s"}}), {columns});
  const auto reader = source->CreateReader(context_);
  auto splits = source->CreateEnumerator(context_, std::nullopt);
  Lines lines;
  Put("b", "1");
  Pump(*splits, *reader, columns, lines);
  EXPECT_THAT(lines, ElementsAre());
  clock_.Advance(1000);
  Pump(*splits, *reader, columns, lines);
  Put("a", "2");
  splits = source->CreateEnumerator(context_, splits->Snapshot());
  Pump(*splits, *reader, columns, lines);
  EXPECT_THAT(lines, ElementsAre("1", "2"));
  EXPECT_FALSE(splits->Exhausted());
}

TEST_F(FilesystemTest, PartitionValuesStayInsideTheTable) {
  const TableUse table = Csv("id INT, _k STRING, ts TIMESTAMP(3)", {}, {{"_k"}, {"ts"}});
  Insert(table, BatchFromJson(table.table.WrittenSchema(),
                              R"({"id":1,"_k":"../../5%","ts":"2024-02-29 13:45:00"})"));
  EXPECT_THAT(FilesUnder(folder_.path()),
              ElementsAre(HasSubstr("/t/_k=..%2F..%2F5%25/ts=2024-02-29T13%3A45/part-")));
  EXPECT_THAT(Select(table), ElementsAre("1|../../5%|2024-02-29 13:45:00"));
}

TEST_F(FilesystemTest, OverwritingReplacesOnlyThePartitionsThatItWritesOrNames) {
  const TableUse table = Csv(kNumbered, {}, {{"k"}});
  Insert(table, Numbered(0, 6));
  Insert(table, Numbered(9, 1), {.overwrite = true});
  Insert(table, Numbered(0, 0), {.overwrite = true, .static_partition = {{"k", "1"}}});
  EXPECT_THAT(Select(table), ElementsAre("2|2", "5|2", "9|0"));
}

TEST_F(FilesystemTest, RollsFilesBySizeAndByTime) {
  const auto writer =
      registry_.MakeSink(Csv(kNumbered, {{"sink.rolling-policy.file-size", "1 kb"}}), {})
          ->CreateWriter(context_);
  for (int i = 0; i < 3; ++i) writer->Write(Numbered(0, 1000));
  EXPECT_THAT(writer->PrepareCommit(), SizeIs(3));
  writer->Write(Numbered(0, 1));
  clock_.Advance(30 * 60'000);
  writer->Write(Numbered(0, 1));
  EXPECT_THAT(writer->PrepareCommit(), SizeIs(2));
}

}  // namespace
}  // namespace moulin
