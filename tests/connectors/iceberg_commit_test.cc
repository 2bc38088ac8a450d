#include "connectors/iceberg/pending_commit.h"
#include "connectors/iceberg_fixture.h"

namespace moulin {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

TEST_F(IcebergCommitTest, AnOlderCheckpointIsRefusedUntilTheTableIsRolledBack) {
  const auto committer = Start();
  const std::string older = StageAndCommit(*committer, 1);
  StageAndCommit(*committer, 2);
  EXPECT_ERROR(Start(older), "would write rows twice");
  RollBackTo(0);
  row_count_ = 10;
  StageAndCommit(*Start(older), 2);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, TheUserCanAcceptDuplicatesInsteadAndLosesNothing) {
  const auto committer = Start();
  const std::string older = StageAndCommit(*committer, 1);
  StageAndCommit(*committer, 2);
  table_.table.options["on-table-ahead"] = "accept-duplicates";
  sink_ = registry_.MakeSink(table_, {});
  StageAndCommit(*Start(older), 2);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, ARollbackUnderARunningJobIsToldAndNotUndone) {
  const auto committer = Start();
  StageAndCommit(*committer, 1);
  StageAndCommit(*committer, 2);
  RollBackTo(0);
  StageAndCommit(*committer, 3);
  EXPECT_THAT(Select(table_), SizeIs(20));
  EXPECT_THAT(*notices_, Contains(HasSubstr("rollback")));
}

TEST_F(IcebergCommitTest, APendingCommitThatWasRolledBackIsMadeAgainAsANewSnapshot) {
  const auto committer = Start();
  StageAndCommit(*committer, 1);
  const std::string state = StageAndCommit(*committer, 2);
  RollBackTo(0);
  EXPECT_EQ(Start(state)->Commit(2), 1);
  EXPECT_EQ(Metadata().FindRef("main")->sequence_number, 3);
  const Json snapshots = Json::parse(Metadata().ToText())["snapshots"];
  EXPECT_NE(snapshots[1]["snapshot-id"], snapshots[2]["snapshot-id"]);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, AStartWithoutStateCommitsWhateverItsCheckpointIds) {
  StageAndCommit(*Start(), 100);
  StageAndCommit(*Start(), 1);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, ALostReplyOrRequestNeitherDoublesNorLosesRows) {
  const auto committer = Start();
  script_ = {LoseReply};
  StageAndCommit(*committer, 1);
  script_ = {LoseRequest, LoseReply};
  StageAndCommit(*committer, 2);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, ASlowCommitThatLandsAfterTheRestartIsNotRepeated) {
  std::function<bool()> slow_commit;
  const auto hold_back = [&](const std::function<bool()>& commit) {
    slow_commit = commit;
    return LoseRequest(commit);
  };
  const auto committer = Start();
  const std::string state = Stage(*committer, 1);
  script_ = {hold_back, LoseRequest, LoseRequest};
  EXPECT_EQ(committer->Commit(1), 0);
  // It lands at the worst time: after the restarted job has looked, and before it swaps. Its files
  // must still be there.
  script_ = {[&](const std::function<bool()>& commit) {
    EXPECT_TRUE(slow_commit());
    return commit();
  }};
  Start(state)->Commit(1);
  EXPECT_TRUE(script_.empty());
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, TwoSinksOnOneTableKeepTheirOwnProgress) {
  const auto first = Start();
  const auto second = Start();
  const std::string first_state = Stage(*first, 1);
  const std::string second_state = Stage(*second, 1);
  script_ = {[&](const std::function<bool()>& commit) {
    second->Commit(1);
    return commit();
  }};
  first->Commit(1);
  EXPECT_THAT(FilesUnder(folder_.path(), ".avro"), SizeIs(4)) << "a refused attempt cleans up";
  StageAndCommit(*Start(second_state), 2);
  StageAndCommit(*Start(first_state), 2);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, ABranchHasItsOwnRowsAndProgress) {
  StageAndCommit(*Start(), 1);
  table_.table.options["branch"] = "audit";
  sink_ = registry_.MakeSink(table_, {});
  Start(StageAndCommit(*Start(), 1))->Commit(1);
  ExpectEachRowOnce();
  EXPECT_EQ(Select(Current()), NumberedLines(0, 10));
}

TEST_F(IcebergCommitTest, OneCheckpointIsOneSnapshotAcrossARenameAndANewSpec) {
  const auto committer = Start();
  std::vector<std::string> committables = Prepare(*sink_, Numbered(0, 10));
  EditMetadata([](Json& json) {
    Json schema = json["schemas"][0];
    schema["schema-id"] = json["current-schema-id"] = 1;
    std::swap(schema["fields"][0]["name"], schema["fields"][1]["name"]);
    json["schemas"].push_back(schema);
    json["partition-specs"].push_back({{"spec-id", 1}, {"fields", Json::array()}});
    json["default-spec-id"] = 1;
  });
  committables.push_back(Prepare(*sink_, Numbered(10, 10)).at(0));
  committer->Stage({1, committables});
  committer->Commit(1);
  const TableMetadata metadata = Metadata();
  EXPECT_EQ(metadata.last_sequence_number(), 1);
  EXPECT_THAT(iceberg::ReadManifestList(storage_, *metadata.FindRef("main")), SizeIs(2));
  EXPECT_EQ(Select(table_), NumberedLines(0, 20));
  EXPECT_EQ(Select(Current()), NumberedLines(0, 20));
}

TEST_F(IcebergCommitTest, AJobCanGoOnAfterItsLastCheckpoint) {
  const auto committer = Start();
  committer->Stage({1, Prepare(*sink_, Numbered(0, row_count_ = 10)), kMaxTime, /*is_last=*/true});
  committer->Commit(1);
  StageAndCommit(*Start(committer->Snapshot()), 2);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, ProgressOutlivesSnapshotExpiry) {
  const auto committer = Start();
  const std::string older = StageAndCommit(*committer, 1);
  const std::string newer = StageAndCommit(*committer, 2);
  StageAndCommit(*Start(), 1);
  ExpireAllButTheLastSnapshot();
  EXPECT_ERROR(Start(older), "would write rows twice");
  Start(newer)->Commit(2);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, ARecreatedTableIsRefused) {
  const auto committer = Start();
  const std::string state = Stage(*committer, 1);
  CreateTable();
  EXPECT_ERROR(committer->Commit(1), "Another table has taken the place");
  EXPECT_ERROR(Start(state), "Another table has taken the place");
}

TEST_F(IcebergCommitTest, AMissingPendingFileIsNamed) {
  const std::string state = Stage(*Start(), 1);
  const std::string file = FilesUnder(folder_.path(), ".parquet").at(1);
  storage_.Remove(file);
  EXPECT_ERROR(Start(state), file);
}

TEST_F(IcebergCommitTest, AnIdleJobCommitsNothing) {
  const auto committer = Start();
  const Lines before = FilesUnder(folder_.path());
  committer->Stage({1, Prepare(*sink_, Numbered(0, 0))});
  EXPECT_EQ(committer->Commit(1), 0);
  EXPECT_EQ(FilesUnder(folder_.path()), before);
  EXPECT_TRUE(sink_->commits());
}

TEST_F(IcebergCommitTest, ManifestsAndMetadataFilesStayFewAsCommitsPileUp) {
  CreateTable(
      {{"commit.manifest.min-count-to-merge", "4"}, {"write.metadata.previous-versions-max", "2"}});
  const auto committer = Start();
  for (int id = 1; id <= 40; ++id) {
    Stage(*committer, id);
    const int steps_before = storage_.steps;
    committer->Commit(id);
    EXPECT_LE(storage_.steps - steps_before, 5);
    RunUpkeep(*committer);
  }
  const TableMetadata metadata = Metadata();
  EXPECT_LE(iceberg::ReadManifestList(storage_, *metadata.FindRef("main")).size(), 10U);
  EXPECT_THAT(FilesUnder(folder_.path(), ".metadata.json"), SizeIs(3 + 1))
      << "one is the dropped table's";
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, EndedWritersAreForgottenButNeverMistakenForNew) {
  const auto committer = Start();
  committer->Stage({1, Prepare(*sink_, Numbered(0, 1)), kMaxTime, /*is_last=*/true});
  const std::string state = committer->Snapshot();
  committer->Commit(1);
  EditMetadata([](Json& json) {
    for (int i = 2; i <= 150; ++i) {
      json["properties"][fmt::format("moulin.progress.{}", i)] = fmt::format("v1 id {} ended", i);
    }
    json["last-sequence-number"] = 150;
  });
  Insert(table_, Numbered(1, 1));
  EXPECT_LT(Metadata().properties().size(), 110U);
  EXPECT_EQ(Start(state)->Commit(1), 0);
  ExpireAllButTheLastSnapshot();
  EXPECT_ERROR(Start(state), "may hold");
}

TEST_F(IcebergCommitTest, ManyPartitionsShareOneBudgetAndMakeASmallCheckpoint) {
  catalog_->CreateTable("db", "wide", Table(kNumbered, {}, {{"id", "bucket", 300}}).table);
  const auto sink =
      registry_.MakeSink({{"lake", "db", "wide"}, *catalog_->GetTable("db", "wide")}, {});
  const auto committer = sink->CreateCommitter(context_, std::nullopt);
  const auto writer = sink->CreateWriter(context_);
  for (int batch = 0; batch < 6; ++batch) {
    writer->Write(Numbered(batch * 50'000, 50'000));
    EXPECT_LE(memory_.used_bytes(), memory_.limit_bytes() / 4);
    EXPECT_GT(memory_.used_bytes(), 0);
  }
  committer->Stage({1, writer->PrepareCommit()});
  EXPECT_LT(committer->Snapshot().size(), 4096U);
  EXPECT_THAT(FilesUnder(folder_.path(), ".parquet"), SizeIs(300));
  committer->Commit(1);
  EXPECT_EQ(Select({{"lake", "db", "wide"}, *catalog_->GetTable("db", "wide")}),
            NumberedLines(0, 300'000));
}

TEST_F(IcebergCommitTest, AppendingToAKeyedTableIsWarnedOf) {
  TableDefinition keyed = Table("id INT NOT NULL, k INT", {}).table;
  keyed.primary_key = {"id"};
  catalog_->CreateTable("db", "keyed", keyed);
  Insert({{"lake", "db", "keyed"}, *catalog_->GetTable("db", "keyed")}, Numbered(0, 1));
  EXPECT_THAT(*notices_, Contains(HasSubstr("has a primary key")));
}

TEST_F(IcebergCommitTest, TheCatalogKeepsComputedColumnsAndTheWatermark) {
  TableDefinition timed = Table("a INT, later TIMESTAMP(3), ts TIMESTAMP(3)", {}).table;
  timed.columns[1].kind = TableColumn::Kind::kComputed;
  timed.columns[1].expression = "`ts` + INTERVAL '1' SECOND";
  timed.watermark = {"ts", "`ts`"};
  catalog_->CreateTable("db", "timed", timed);
  TableDefinition loaded = *catalog_->GetTable("db", "timed");
  loaded.options.clear();
  EXPECT_EQ(ToJson(loaded), ToJson(timed));
}

TEST_F(IcebergCommitTest, AReplacedProcessCommitsNoMoreEvenIfItAcceptsDuplicates) {
  table_.table.options["on-table-ahead"] = "accept-duplicates";
  sink_ = registry_.MakeSink(table_, {});
  const auto replaced = Start();
  StageAndCommit(*Start(StageAndCommit(*replaced, 1)), 2);
  replaced->Stage({2, Prepare(*sink_, Numbered(10, 10))});
  EXPECT_ERROR(replaced->Commit(2), "has taken over");
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, IntervalsWaitInASmallCheckpointWhileTheCatalogIsDown) {
  const auto committer = Start();
  const auto refuse = [](auto&) -> bool { throw RetryableError("It is down."); };
  for (int id = 1; id <= 100; ++id) {
    script_ = {refuse};
    StageAndCommit(*committer, id);
  }
  EXPECT_THAT(*notices_, testing::ElementsAre(HasSubstr("wait in the checkpoints")));
  EXPECT_LT(committer->Snapshot().size(), 100U * 400);
  EXPECT_EQ(Start(committer->Snapshot())->Commit(100), 100);
  ExpectEachRowOnce();
}

TEST_F(IcebergCommitTest, TenThousandWideFilesMakeASmallCheckpoint) {
  constexpr int kColumns = 200;
  std::string columns = "c1 BIGINT";
  for (int id = 2; id <= kColumns; ++id) columns += fmt::format(", c{} BIGINT", id);
  catalog_->DropTable("db", "t");
  catalog_->CreateTable("db", "t",
                        Table(columns, {{"write.metadata.metrics.default", "full"}}).table);
  const auto sink = registry_.MakeSink(Current(), {});
  const Batch row{1, std::vector(kColumns, Repeat(Type::BigInt(), Value(7), 1))};
  const std::string one_file = Prepare(*sink, row).at(0);
  const auto committer = sink->CreateCommitter(context_, std::nullopt);
  committer->Stage({1, std::vector(10'000, one_file)});
  EXPECT_LT(committer->Snapshot().size(), 1000U);
  committer->Commit(1);
  EXPECT_EQ(Metadata().FindRef("main")->Find("total-data-files"), "10000");
}

TEST_F(IcebergCommitTest, AFileThatWasOpenLongEnoughToBeTakenForAnOrphanIsLookedFor) {
  const auto committer = Start();
  std::vector<std::string> committables = Prepare(*sink_, Numbered(0, 10));
  const std::string file = FilesUnder(folder_.path(), ".parquet").at(0);
  storage_.Remove(file);
  clock_.Advance(25 * 3'600'000);
  EXPECT_ERROR(committer->Stage({1, committables}), file);
}

TEST_F(IcebergCommitTest, StateOfTheFirstVersionIsStillCommitted) {
  const std::string state = Stage(*Start(), 1);
  ByteReader reader(Unseal("iceberg-committer", 2, state, "").payload);
  ByteWriter old;
  for (int text = 0; text < 3; ++text) old.Bytes(reader.Bytes());
  old.Int(reader.Int());
  reader.Int();
  old.Bytes(reader.Bytes());
  const PendingCommit commit = PendingCommit::ReadFrom(reader, 2);
  old.Bytes(commit.mark.id).Int(1).Int(kMinTime).Int(0).Int(1000);
  old.Bytes(iceberg::EncodeManifestList(commit.files.manifests, {}));
  EXPECT_EQ(Start(Seal("iceberg-committer", 1, old.Finish()))->Commit(1), 1);
  EXPECT_EQ(Metadata().FindRef("main")->Find("total-records"), "10");
  ExpectEachRowOnce();
}

}  // namespace
}  // namespace moulin
