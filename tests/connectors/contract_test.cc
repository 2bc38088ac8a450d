// What every table that can be both written and read must do.

#include "connectors/connector_fixture.h"

namespace moulin {
namespace {

using testing::IsEmpty;

class ContractTest : public ConnectorTest, public testing::WithParamInterface<std::string> {
 protected:
  TableUse NewTable() {
    const std::string path = folder_ / std::to_string(table_count_++);
    const OptionMap iceberg = {{"connector", "iceberg"},
                               {"catalog-name", "lake"},
                               {"warehouse", path},
                               {"split-size", "1024"},
                               {"write.parquet.row-group-size-bytes", "1"}};
    OptionMap files = {{"connector", "filesystem"},
                       {"format", GetParam()},
                       {"path", path},
                       {"source.min-split-size", "1"}};
    if (GetParam().starts_with("compacted_")) {
      files["format"] = GetParam().substr(GetParam().find('_') + 1);
      files["auto-compaction"] = "true";
      files["sink.partition-commit.policy.kind"] = "success-file";
    }
    if (GetParam() == "parquet") files["parquet.block.size"] = "1";
    return Table(kNumbered, GetParam() == "iceberg" ? iceberg : files, {{"k"}});
  }

  int table_count_ = 0;
};

TEST_P(ContractTest, ASourceRestoredAtAnyPositionGivesEachRowOnce) {
  const TableUse table = NewTable();
  Insert(table, Numbered(0, 20));
  Insert(table, Numbered(20, 7));
  const Schema columns = SchemaOf(kNumbered);
  const auto source = registry_.MakeSource(table, {columns});
  const SubtaskContext before{environment_, 0, /*parallelism=*/16, /*batch_rows=*/2};
  const SubtaskContext after{environment_, 0, /*parallelism=*/1, /*batch_rows=*/3};
  for (int steps = 0;; ++steps) {
    Lines lines;
    const auto splits = source->CreateEnumerator(before, std::nullopt);
    const auto reader = source->CreateReader(before);
    const bool has_ended = Pump(*splits, *reader, columns, lines, steps);
    const auto restored = source->CreateEnumerator(after, splits->Snapshot());
    for (const Split& split : reader->Snapshot()) restored->AddBack(split);
    EXPECT_EQ(restored->WatermarkHold(), restored->Exhausted() ? kMaxTime : kMinTime);
    Pump(*restored, *source->CreateReader(after), columns, lines);
    ASSERT_EQ(Sorted(lines), NumberedLines(0, 27)) << "after " << steps << " steps";
    if (has_ended) break;
  }
}

TEST_P(ContractTest, ARestoredSourceDoesNotSeeLaterWrites) {
  const TableUse table = NewTable();
  Insert(table, Numbered(0, 5));
  const auto source = registry_.MakeSource(table, {SchemaOf(kNumbered)});
  const std::string state = source->CreateEnumerator(context_, std::nullopt)->Snapshot();
  Insert(table, Numbered(5, 5));
  Lines lines;
  Pump(*source->CreateEnumerator(context_, state), *source->CreateReader(context_),
       SchemaOf(kNumbered), lines);
  EXPECT_EQ(Sorted(lines), NumberedLines(0, 5));
}

TEST_P(ContractTest, ASourceCanGiveRowsWithoutColumns) {
  const TableUse table = NewTable();
  Insert(table, Numbered(0, 5));
  const auto source = registry_.MakeSource(table, {});
  Lines lines;
  Pump(*source->CreateEnumerator(context_, std::nullopt), *source->CreateReader(context_), {},
       lines);
  EXPECT_EQ(lines.size(), 5U);
}

TEST_P(ContractTest, AFilterOnThePartitionSkipsFiles) {
  const TableUse table = NewTable();
  Insert(table, Numbered(0, 6));
  const ExprPtr filter =
      MakeCall(">", {MakeLiteral(Value(1), Type::Int()), MakeColumn(1, Type::Int())});
  EXPECT_EQ(Select(table, {filter}), (Lines{"0|0", "3|0"}));
}

TEST_P(ContractTest, RowsAppearOnlyWhenTheirCheckpointIsCommitted) {
  const TableUse table = NewTable();
  const auto sink = registry_.MakeSink(table, {});
  const auto committer = sink->CreateCommitter(context_, std::nullopt);
  for (int id = 1; id <= 3; ++id) committer->Stage({id, Prepare(*sink, Numbered(id * 10, 10))});
  EXPECT_THAT(Select(table), IsEmpty());
  EXPECT_EQ(committer->Commit(2), 2);
  EXPECT_EQ(Select(table), NumberedLines(10, 20));
  EXPECT_EQ(committer->Commit(2), 0);
}

TEST_P(ContractTest, ACommitThatFailsAtAnyStepIsFinishedOnceByARestore) {
  for (int step = 0;; ++step) {
    const TableUse table = NewTable();
    const auto sink = registry_.MakeSink(table, {});
    const auto committer = sink->CreateCommitter(context_, std::nullopt);
    committer->Stage({1, Prepare(*sink, Numbered(0, 2))});
    committer->Stage({2, Prepare(*sink, Numbered(2, 2))});
    const std::string state = committer->Snapshot();
    storage_.failing_step = storage_.steps + step;
    try {
      committer->Commit(2);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kRetryable);
    }
    const bool has_failed = storage_.steps > storage_.failing_step;
    storage_.failing_step = -1;
    sink->CreateCommitter(context_, state)->Commit(2);
    EXPECT_EQ(sink->CreateCommitter(context_, state)->Commit(2), 0);
    ASSERT_EQ(Select(table), NumberedLines(0, 4)) << "step " << step;
    if (!has_failed) break;
  }
}

TEST_P(ContractTest, AnAbandonedWriterLeavesNothingBehind) {
  const auto sink = registry_.MakeSink(NewTable(), {});
  sink->CreateCommitter(context_, std::nullopt);
  const Lines before = FilesUnder(folder_.path());
  auto writer = sink->CreateWriter(context_);
  writer->Write(Numbered(0, 300'000));
  EXPECT_NE(FilesUnder(folder_.path()), before);
  writer.reset();
  EXPECT_EQ(FilesUnder(folder_.path()), before);
  EXPECT_EQ(memory_.used_bytes(), 0);
}

INSTANTIATE_TEST_SUITE_P(, ContractTest,
                         testing::Values("csv", "json", "debezium-json", "parquet", "avro", "orc",
                                         "compacted_csv", "iceberg"));

}  // namespace
}  // namespace moulin
