// Reading a table's snapshots one after another, with a restore at any point.

#include <map>

#include "connectors/iceberg_fixture.h"
#include "connectors/split_assigner.h"

namespace moulin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class IcebergSourceTest : public IcebergCommitTest {
 protected:
  void Create(const std::string& version) {
    TableDefinition keyed =
        Table("id INT NOT NULL, k INT",
              {{"format-version", version}, {"write.parquet.row-group-size-bytes", "1"}})
            .table;
    keyed.primary_key = {"id"};
    catalog_->DropTable("db", "t");
    catalog_->CreateTable("db", "t", keyed);
    table_ = With({{"write-mode", "upsert"}});
  }

  TableUse With(OptionMap options) const {
    TableUse use = Current();
    use.table.options.merge(options);
    return use;
  }

  // Gives `count` keys from `first` the value `k`, and deletes every fifth of them again.
  void Upsert(int first, int count, int k) {
    BatchBuilder rows({Type::Int(), Type::Int()});
    for (const RowKind kind : {RowKind::kInsert, RowKind::kDelete}) {
      for (int id = first; id < first + count; ++id) {
        if (kind == RowKind::kDelete && id % 5 != k % 5) continue;
        rows.column(0).Append(id);
        rows.column(1).Append(id % 2 == 0 ? k : 0);
        rows.EndRow(kind);
      }
    }
    const auto sink = registry_.MakeSink(table_, {});
    const auto committer = sink->CreateCommitter(context_, std::nullopt);
    const auto writer = sink->CreateWriter(context_);
    const Batch all = rows.Finish();
    const int step = std::max(count / 4, 1);
    for (int begin = 0; begin < all.rows; begin += step)
      writer->Write(all.Slice(begin, std::min(step, all.rows - begin)));
    committer->Stage({1, writer->PrepareCommit(), kMaxTime, /*is_last=*/true});
    committer->Commit(1);
  }

  static Lines Fold(const Lines& changes) {
    std::map<std::string, int> counts;
    for (const std::string& line : changes) {
      const bool has_kind = line[0] == '+' || line[0] == '-';
      EXPECT_GE(counts[line.substr(has_kind ? 3 : 0)] += line[0] == '-' ? -1 : 1, 0) << line;
    }
    Lines rows;
    for (const auto& [row, count] : counts) rows.insert(rows.end(), std::max(count, 0), row);
    return rows;
  }

  // Reads for `steps`, and goes on from a checkpoint with batches of another size.
  bool ReadAcrossRestore(const Source& source, int steps, Lines& lines) {
    const SubtaskContext before{environment_, 0, 1, /*batch_rows=*/2};
    const SubtaskContext after{environment_, 0, 1, /*batch_rows=*/3};
    const auto splits = source.CreateEnumerator(before, std::nullopt);
    const auto reader = source.CreateReader(before);
    const bool has_ended = Pump(*splits, *reader, columns_, lines, steps);
    const auto restored = source.CreateEnumerator(after, splits->Snapshot());
    for (const Split& split : reader->Snapshot()) restored->AddBack(split);
    Drain(*restored, *source.CreateReader(after), lines);
    return has_ended && splits->Exhausted();
  }

  void Drain(SplitEnumerator& splits, SourceReader& reader, Lines& lines) {
    do {
      Pump(splits, reader, columns_, lines);
    } while (!splits.Exhausted());
  }

  const Schema columns_ = SchemaOf("id INT NOT NULL, k INT");
};

TEST_F(IcebergSourceTest, R3APositionHoldsWhateverTheDeletesAndTheFilter) {
  Create("2");
  Upsert(0, 4, 1);
  Upsert(4, 12, 1);
  Upsert(6, 8, 2);
  const ExprPtr filter =
      MakeCall(">", {MakeColumn(0, Type::Int()), MakeLiteral(Value(4), Type::Int())});
  const auto source = registry_.MakeSource(Current(), {columns_, {filter}});
  const Lines expected = Select(Current(), {filter});
  EXPECT_LT(expected.size(), Select(Current()).size());
  for (int steps = 0;; ++steps) {
    Lines lines;
    const bool has_ended = ReadAcrossRestore(*source, steps, lines);
    ASSERT_EQ(Sorted(lines), expected) << "after " << steps << " steps";
    if (has_ended) break;
  }
}

TEST_F(IcebergSourceTest, AChangelogRestoredAtAnyPositionGivesTheSameChanges) {
  for (const char* version : {"2", "3"}) {
    Create(version);
    Upsert(0, 10, 1);
    Upsert(4, 10, 2);
    const auto source = registry_.MakeSource(With({{"changelog", "true"}}), {columns_});
    Lines whole;
    ReadAcrossRestore(*source, INT32_MAX, whole);
    EXPECT_EQ(Fold(whole), Select(Current()));
    EXPECT_THAT(whole, testing::IsSupersetOf({"-U|4|1", "+U|4|2", "-D|7|0"}));
    for (int steps = 0;; ++steps) {
      Lines lines;
      const bool has_ended = ReadAcrossRestore(*source, steps, lines);
      ASSERT_EQ(lines, whole) << "after " << steps << " steps";
      if (has_ended) break;
    }
  }
}

TEST_F(IcebergSourceTest, R4ABoundedRunOfSnapshotsEndsWhereItDidAtItsStart) {
  Create("2");
  Upsert(0, 10, 1);
  const Lines expected = Select(Current());
  const auto source = registry_.MakeSource(With({{"changelog", "true"}}), {columns_});
  const std::string state = source->CreateEnumerator(context_, std::nullopt)->Snapshot();
  Upsert(0, 10, 2);
  Lines lines;
  Drain(*source->CreateEnumerator(context_, state), *source->CreateReader(context_), lines);
  EXPECT_EQ(Fold(lines), expected);
}

TEST_F(IcebergSourceTest, R6ChangesThatDoNotFitInMemoryAreMatchedOnDisk) {
  constexpr int kKeys = 150'000;
  Create("3");
  Upsert(0, kKeys, 1);
  Upsert(0, kKeys, 2);
  const auto source = registry_.MakeSource(With({{"changelog", "true"}}), {columns_});
  const std::string spill_root = folder_ / "spill";
  context_.spill_root = spill_root;
  const auto splits = source->CreateEnumerator(context_, std::nullopt);
  const auto reader = source->CreateReader(context_);
  int64_t peak_bytes = 0;
  Lines lines;
  while (!Pump(*splits, *reader, columns_, lines, 1))
    peak_bytes = std::max(peak_bytes, memory_.used_bytes());
  EXPECT_EQ(Fold(lines), Select(Current()));
  EXPECT_TRUE(storage_.Stat(spill_root));
  EXPECT_LT(peak_bytes, memory_.limit_bytes() * 3 / 2);
}

TEST_F(IcebergSourceTest, PlanningRunsNoFurtherAheadThanItIsAllowedTo) {
  for (int id = 0; id < 5; ++id) Insert(table_, Numbered(id, 1));
  const auto source =
      registry_.MakeSource(With({{"streaming", "true"},
                                 {"starting-strategy", "incremental_from_earliest_snapshot"},
                                 {"max-planning-snapshot-count", "2"}}),
                           {SchemaOf(kNumbered)});
  const auto splits = source->CreateEnumerator(context_, std::nullopt);
  std::vector<bool> planned;
  for (int count = 0; count < 5; ++count) {
    EXPECT_EQ(splits->WatermarkHold(), kMinTime);
    const int steps = storage_.steps;
    ASSERT_TRUE(splits->Next(0));
    planned.push_back(storage_.steps > steps);
  }
  // The first was planned at the start.
  EXPECT_THAT(planned, ElementsAre(false, true, false, true, false));
  EXPECT_EQ(splits->WatermarkHold(), kMaxTime);
}

TEST_F(IcebergSourceTest, AStreamLooksOnceAnIntervalAndBearsWithAFewFailures) {
  Insert(table_, Numbered(0, 1));
  const auto source = registry_.MakeSource(
      With({{"streaming", "true"},
            {"starting-strategy", "incremental_from_latest_snapshot_exclusive"},
            {"max-allowed-planning-failures", "1"}}),
      {SchemaOf(kNumbered)});
  const auto splits = source->CreateEnumerator(context_, std::nullopt);
  EXPECT_FALSE(splits->Next(0));
  Insert(table_, Numbered(1, 1));
  EXPECT_FALSE(splits->Next(0));
  const auto look = [&](bool fails) {
    clock_.Advance(splits->RetryMillis());
    storage_.failing_step = fails ? storage_.steps + 1 : -1;
    return splits->Next(0);
  };
  EXPECT_FALSE(look(/*fails=*/true));
  EXPECT_THAT(notices_->back(), HasSubstr("The disk failed"));
  EXPECT_TRUE(look(/*fails=*/false));
  Insert(table_, Numbered(2, 1));
  EXPECT_FALSE(look(/*fails=*/true));
  EXPECT_THROW(look(/*fails=*/true), Error);
}

TEST_F(IcebergSourceTest, AWriterThatBeganBeforeVersion3CommitsVectorsAfterIt) {
  Create("2");
  const auto sink = registry_.MakeSink(table_, {});
  const auto committer = sink->CreateCommitter(context_, std::nullopt);
  const auto writer = sink->CreateWriter(context_);
  writer->Write(Numbered(0, 6));
  writer->Write(Numbered(3, 6));
  committer->Stage({1, writer->PrepareCommit()});
  catalog_->AlterTable("db", "t", With({{"format-version", "3"}}).table);
  committer->Commit(1);
  EXPECT_EQ(Select(Current()), NumberedLines(0, 9));
  const TableUse files{{"lake", "db", "t$files"}, *catalog_->GetTable("db", "t$files")};
  const Schema listed = SchemaOf("content INT, file_format STRING");
  const auto source = registry_.MakeSource(files, {listed});
  Lines lines;
  Pump(*source->CreateEnumerator(context_, std::nullopt), *source->CreateReader(context_), listed,
       lines);
  EXPECT_THAT(Sorted(lines), ElementsAre("0|PARQUET", "1|PUFFIN", "2|PARQUET"));
}

Lines TakeAll(SplitAssigner& assigner, int reader) {
  Lines ids;
  while (const std::optional<Split> split = assigner.Next(reader)) ids.push_back(split->id);
  return ids;
}

TEST(SplitAssignerTest, TheSimpleOneKeepsTheOrderWithReturnedSplitsFirst) {
  const auto assigner = MakeSimpleAssigner();
  for (const char* id : {"c", "d"}) assigner->Add({Split{id}}, /*is_returned=*/false);
  for (const char* id : {"a", "b"}) assigner->Add({Split{id}}, /*is_returned=*/true);
  EXPECT_THAT(TakeAll(*assigner, 0), ElementsAre("a", "b", "c", "d"));
}

TEST(SplitAssignerTest, ByEventTimeTheHoldStaysBelowAllThatWait) {
  const auto assigner = MakeEventTimeAssigner();
  for (const int time : {30, 10, 20}) assigner->Add({Split{std::to_string(time)}, time}, false);
  EXPECT_EQ(assigner->WatermarkHold(), 9);
  EXPECT_EQ(assigner->Next(0).value().id, "10");
  EXPECT_EQ(assigner->WatermarkHold(), 19);
  EXPECT_THAT(TakeAll(*assigner, 1), ElementsAre("20", "30"));
  EXPECT_EQ(assigner->WatermarkHold(), kMaxTime);
}

TEST(SplitAssignerTest, ByLocalityAFileStaysWithOneReaderUnlessAnotherIsIdle) {
  const auto filled = [] {
    auto assigner = MakeLocalityAssigner(2);
    for (int number = 0; number < 80; ++number) {
      const std::string file = std::to_string(number / 4);
      assigner->Add({Split{file}, kMinTime, file}, /*is_returned=*/false);
    }
    return assigner;
  };
  const auto shared = filled();
  std::map<std::string, std::set<int>> readers;
  for (int turn = 0; turn < 80; ++turn) readers[shared->Next(turn % 2).value().id].insert(turn % 2);
  EXPECT_LE(std::ranges::count_if(readers, [](auto& file) { return file.second.size() > 1; }), 2);
  EXPECT_EQ(TakeAll(*filled(), 1).size(), 80U);
}

}  // namespace
}  // namespace moulin
