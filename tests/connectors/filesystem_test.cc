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

TEST_F(FilesystemTest, CompactionSurvivesAFailureAtAnyStepAndShowsEachRowOnce) {
  for (const char* format : {"csv", "avro", "orc", "parquet"}) {
    for (int step = 0;; ++step) {
      storage_.failing_step = -1;
      storage_.Remove(folder_ / "t");
      const TableUse table =
          Csv(kNumbered, {{"format", format}, {"auto-compaction", "true"}}, {{"k"}});
      const auto sink = registry_.MakeSink(table, {});
      std::vector<std::string> files = Prepare(*sink, Numbered(0, 3));
      for (const std::string& file : Prepare(*sink, Numbered(3, 2))) files.push_back(file);
      const auto committer = sink->CreateCommitter(context_, std::nullopt);
      committer->Stage({1, files});
      const std::string state = committer->Snapshot();
      ASSERT_THAT(Select(table), ElementsAre());
      storage_.failing_step = storage_.steps + step;
      bool has_failed = false;
      try {
        committer->Commit(1);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::kRetryable) << error.message();
        has_failed = true;
      }
      storage_.failing_step = -1;
      sink->CreateCommitter(context_, state)->Commit(1);
      ASSERT_EQ(Select(table), NumberedLines(0, 5)) << format << " at step " << step;
      ASSERT_THAT(FilesUnder(folder_.path()), SizeIs(3));
      if (!has_failed) break;
    }
  }
}

TEST_F(FilesystemTest, CompactionKeepsToItsSizeAndToTheOrderOfRows) {
  const TableUse table = Csv(kNumbered, {{"auto-compaction", "true"},
                                         {"compaction.file-size", "8"},
                                         {"sink.rolling-policy.file-size", "1"}});
  const auto sink = registry_.MakeSink(table, {});
  const auto committer = sink->CreateCommitter(context_, std::nullopt);
  for (int checkpoint = 0; checkpoint < 3; ++checkpoint) {
    const auto writer = sink->CreateWriter(context_);
    for (int row = 0; row < 3; ++row) writer->Write(Numbered(checkpoint * 3 + row, 1));
    committer->Stage({checkpoint, writer->PrepareCommit()});
  }
  committer->Commit(2);
  Lines contents;
  for (const std::string& path : FilesUnder(folder_.path())) {
    contents.push_back(storage_.ReadAll(path));
  }
  EXPECT_THAT(contents,
              ElementsAre("0,0\n1,1\n", "2,2\n", "3,0\n4,1\n", "5,2\n", "6,0\n7,1\n", "8,2\n"));
}

class PartitionCommitTest : public FilesystemTest {
 protected:
  void Start(OptionMap options) {
    options["sink.partition-commit.policy.kind"] = "success-file";
    table_ = Csv("id INT, d STRING, d2 INT", options, {{"d"}, {"d2"}});
    sink_ = registry_.MakeSink(table_, {});
  }

  // The partitions that get a success file. Each checkpoint is committed after a restore.
  Lines Checkpoint(std::string_view rows, int64_t watermark, bool is_last = false) {
    auto committer = sink_->CreateCommitter(context_, state_);
    committer->Stage({1, Prepare(*sink_, BatchFromJson(table_.table.WrittenSchema(), rows)),
                      watermark, is_last});
    EXPECT_THAT(FilesUnder(folder_.path(), "_SUCCESS"), ElementsAre());
    committer = sink_->CreateCommitter(context_, committer->Snapshot());
    committer->Commit(1);
    state_ = committer->Snapshot();
    Lines marked;
    for (const std::string& path : FilesUnder(folder_.path(), "_SUCCESS")) {
      marked.push_back(path.substr((folder_ / "t/").size()));
      storage_.Remove(path);
    }
    return marked;
  }

  TableUse table_;
  std::shared_ptr<const Sink> sink_;
  std::optional<std::string> state_;
};

TEST_F(PartitionCommitTest, ByTheClockItWaitsFromAPartitionsFirstFile) {
  Start({{"sink.partition-commit.delay", "1 s"}});
  EXPECT_THAT(Checkpoint(R"({"d":"a","d2":1})", kMinTime), ElementsAre());
  clock_.Advance(1000);
  EXPECT_THAT(Checkpoint(R"({"d":"b","d2":1})", kMinTime), ElementsAre("d=a/d2=1/_SUCCESS"));
  EXPECT_THAT(Checkpoint("[]", kMinTime, /*is_last=*/true), ElementsAre("d=b/d2=1/_SUCCESS"));
}

TEST_F(PartitionCommitTest, ByTheWatermarkItWaitsPastAPartitionsTimeAndMarksLateRowsAgain) {
  constexpr int64_t kHour = 3'600'000;
  Start({{"sink.partition-commit.trigger", "partition-time"},
         {"sink.partition-commit.delay", "1 h"},
         {"sink.partition-commit.watermark-time-zone", "GMT+02:00"},
         {"partition.time-extractor.timestamp-pattern", "$d $d2:00:00"}});
  const std::string row = R"({"d":"1970-01-01","d2":5})";
  EXPECT_THAT(Checkpoint("[{}," + row + "]", 4 * kHour), ElementsAre());
  EXPECT_THAT(Checkpoint("[]", 4 * kHour + 1), ElementsAre("d=1970-01-01/d2=5/_SUCCESS"));
  EXPECT_THAT(Checkpoint("[]", 5 * kHour), ElementsAre());
  EXPECT_THAT(Checkpoint(row, 5 * kHour), SizeIs(1));
  EXPECT_ERROR(Checkpoint(R"({"d":"19700101","d2":5})", 0), "timestamp-formatter");
  EXPECT_THAT(Checkpoint("[]", kMaxTime, /*is_last=*/true), ElementsAre(HasSubstr("DEFAULT")));
}

TEST_F(PartitionCommitTest, ReadsTheFirstValueAsADateOrByAFormatter) {
  Start({{"sink.partition-commit.trigger", "partition-time"}});
  EXPECT_THAT(Checkpoint(R"([{"d":"1970-01-01"},{"d":"1970-01-01T00:01"}])", 1), SizeIs(1));
  EXPECT_THAT(Checkpoint("[]", 60'001), SizeIs(1));
  Start({{"sink.partition-commit.trigger", "partition-time"},
         {"partition.time-extractor.timestamp-formatter", "yyyyMMdd"}});
  EXPECT_THAT(Checkpoint(R"([{"d":"19700101"},{"d":"19700102"}])", 1), SizeIs(1));
  EXPECT_ERROR(Start({{"sink.partition-commit.success-file.name", "../x"}}), "with no folder");
  EXPECT_ERROR(Start({{"sink.partition-commit.trigger", "partition-time"},
                      {"partition.time-extractor.timestamp-pattern", "$hour"}}),
               "names no partition column");
}

}  // namespace
}  // namespace moulin
