// Changes by key and the upkeep that follows them, against a map.

#include <map>

#include "connectors/iceberg_fixture.h"
#include "iceberg/position_set.h"

namespace moulin {
namespace {

class IcebergUpsertTest : public IcebergCommitTest {
 protected:
  // `k` is the partition, which a key's changes move it between.
  void CreateKeyed(const std::string& mode, const OptionMap& properties) {
    TableDefinition keyed = Table("id INT NOT NULL, k INT, n INT", properties, {{"k"}}).table;
    keyed.primary_key = {"id"};
    catalog_->DropTable("db", "t");
    catalog_->CreateTable("db", "t", keyed);
    table_ = Current();
    table_.streaming = true;
    table_.table.options["write-mode"] = mode;
    sink_ = registry_.MakeSink(table_, {});
    model_.clear();
  }

  // Each update comes with its old row, or without, at random.
  Batch RandomChanges(int count, int keys) {
    BatchBuilder rows({Type::Int(), Type::Int(), Type::Int()});
    const auto add = [&](int id, RowKind kind) {
      rows.column(0).Append(id);
      rows.column(1).Append(model_[id].first);
      rows.column(2).Append(model_[id].second);
      rows.EndRow(kind);
    };
    while (count-- > 0) {
      const auto id = static_cast<int>(random_.Below(keys));
      const bool exists = model_.contains(id);
      const uint64_t choice = random_.Below(3);
      if (exists && choice > 0) add(id, choice == 1 ? RowKind::kDelete : RowKind::kUpdateBefore);
      if (exists && choice == 1) {
        model_.erase(id);
        continue;
      }
      model_[id] = {random_.Below(3), ++row_count_};
      add(id, exists ? RowKind::kUpdateAfter : RowKind::kInsert);
    }
    return rows.Finish();
  }

  void StageChanges(Committer& committer, int64_t checkpoint_id, int count = 10, int keys = 40) {
    const auto writer = sink_->CreateWriter(context_);
    for (int batch = 0; batch < 3; ++batch) writer->Write(RandomChanges(count, keys));
    committer.Stage({checkpoint_id, writer->PrepareCommit()});
  }

  Lines Expected() const {
    Lines lines;
    for (const auto& [id, row] : model_)
      lines.push_back(fmt::format("{}|{}|{}", id, row.first, row.second));
    return Sorted(lines);
  }

  Random random_{7};
  std::map<int, std::pair<int, int>> model_;
};

TEST_F(IcebergUpsertTest, RandomChangesSurviveWaitingIntervalsRestartsAndFailingUpkeep) {
  for (const std::string mode : {"changelog", "upsert"}) {
    for (const std::string version : {"2", "3"}) {
      CreateKeyed(mode, {{"format-version", version},
                         {"write.target-file-size-bytes", version == "2" ? "1" : "100000"},
                         {"write.index.columns", "n"},
                         {"commit.manifest.min-count-to-merge", "3"},
                         {"history.expire.max-snapshot-age-ms", "0"},
                         {"flink-maintenance.rewrite.schedule.commit-count", "2"},
                         {"flink-maintenance.rewrite.partial-progress.enabled", "true"},
                         {"flink-maintenance.expire-snapshots.schedule.commit-count", "3"}});
      auto committer = Start();
      for (int id = 1; id <= 40; ++id) {
        StageChanges(*committer, id);
        if (random_.Below(4) == 0) continue;
        if (random_.Below(4) == 0) committer = Start(committer->Snapshot());
        committer->Commit(id);
        clock_.Advance(1);
        if (random_.Below(3) == 0) storage_.failing_step = storage_.steps + random_.Below(100);
        if (random_.Below(3) == 0) script_ = {LoseReply, LoseRequest};
        RunUpkeep(*committer);
        storage_.failing_step = -1;
        script_.clear();
        ASSERT_EQ(Select(table_), Expected()) << mode << ", version " << version << ", at " << id;
      }
    }
  }
}

TEST_F(IcebergUpsertTest, MoreDeletedKeysThanFitInMemoryAreAppliedInParts) {
  CreateKeyed("upsert", {});
  const auto committer = Start();
  for (int id = 1; id <= 3; ++id) StageChanges(*committer, id, 10'000, 50'000);
  committer->Commit(3);
  memory_.set_limit_bytes(1 << 20);
  EXPECT_EQ(Select(table_), Expected());
}

TEST_F(IcebergUpsertTest, AGlobalDeleteGetsItsSpecBackIfCleanUpTookItMeanwhile) {
  CreateKeyed("upsert", {});
  const auto committer = Start();
  EditMetadata([](Json& json) {
    json["partition-specs"].push_back({{"spec-id", 5}, {"fields", Json::array()}});
  });
  const auto restarted = Start(committer->Snapshot());
  StageChanges(*restarted, 1);
  StageChanges(*restarted, 2);
  EditMetadata([](Json& json) { json["partition-specs"].erase(1); });
  restarted->Commit(2);
  EXPECT_EQ(Select(table_), Expected());
}

TEST_F(IcebergUpsertTest, ACommitCostsTheSameAtTheTwoThousandthAndTheTableStaysSmall) {
  CreateTable(
      {{"history.expire.max-snapshot-age-ms", "5"}, {"write.metadata.previous-versions-max", "5"}});
  table_.streaming = true;
  sink_ = registry_.MakeSink(table_, {});
  const auto committer = Start();
  const auto writer = sink_->CreateWriter(context_);
  // For each thousand commits.
  std::map<int, int> steps;
  std::map<int, size_t> metadata_bytes;
  int tenth_steps = 0;
  for (int id = 1; id <= 2000; ++id) {
    writer->Write(Numbered(3 * row_count_++, 1));
    const int steps_before = storage_.steps;
    committer->Stage({id, writer->PrepareCommit()});
    committer->Commit(id);
    if (id == 10) tenth_steps = storage_.steps - steps_before;
    if (id > 10) {
      ASSERT_EQ(storage_.steps - steps_before, tenth_steps) << id;
    }
    clock_.Advance(1);
    RunUpkeep(*committer);
    steps[(id - 1) / 1000] += storage_.steps - steps_before;
    if (id % 500 == 0) metadata_bytes[id] = Metadata().ToText().size();
  }
  EXPECT_THAT(*notices_, testing::IsEmpty());
  EXPECT_LT(steps[1], steps[0] * 1.05) << "upkeep included";
  EXPECT_LT(metadata_bytes[2000], metadata_bytes[500] * 1.05);
  EXPECT_LT(FilesUnder(folder_.path(), ".parquet").size(), 20U);
  EXPECT_LT(FilesUnder(folder_.path()).size(), 60U);
  EXPECT_EQ(Select(table_).size(), 2000U);
}

TEST(PositionSetTest, ADamagedVectorIsRefused) {
  iceberg::PositionSet set;
  for (const int64_t position : {0L, 70'000L, 1L << 33}) set.Add(position);
  const std::string blob = set.ToVector();
  EXPECT_THAT(iceberg::PositionSet::FromVector(blob).Between(1, INT64_MAX),
              testing::ElementsAre(70'000, 1L << 33));
  for (size_t i = 0; i < blob.size(); ++i) {
    std::string damaged = blob;
    damaged[i] ^= 1;
    EXPECT_ERROR(iceberg::PositionSet::FromVector(damaged), "checksum");
    EXPECT_ERROR(iceberg::PositionSet::FromVector(blob.substr(0, i)), "checksum");
  }
}

}  // namespace
}  // namespace moulin
