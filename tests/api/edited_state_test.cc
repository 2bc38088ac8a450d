// Which state an edited statement takes up.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/simulated_run.h"
#include "support/temp_folder.h"

namespace moulin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class EditedStateTest : public testing::Test {
 protected:
  void AddFile(std::string_view rows) {
    Storage::Local().WriteAll(folder_ / fmt::format("in/{}.csv", ++files_), rows);
  }

  // Reads the folder, and is stopped long after that.
  SimulatedOutcome Run(std::string_view statements, OptionMap settings = {}, bool drain = false) {
    const std::string script = fmt::format(
        R"(
        CREATE TABLE s (k STRING, v INT, pt AS PROCTIME()) WITH ('connector' = 'filesystem',
          'path' = '{}', 'format' = 'csv' {});
        CREATE TABLE a (k STRING, n BIGINT) WITH ('connector' = 'collect');
        CREATE TABLE b (k STRING, n BIGINT) WITH ('connector' = 'print');
        CREATE TABLE c (k STRING, n BIGINT) WITH ('connector' = 'print');
        {})",
        folder_ / "in", monitors_ ? ", 'source.monitor-interval' = '10 ms'" : "", statements);
    return Simulate({.script = script,
                     .settings = std::move(settings),
                     .seed = ++runs_,
                     .stop_step = stop_step_,
                     .drain = drain},
                    folder_.path(), collected_);
  }

  static std::string Count(std::string_view into, std::string_view where) {
    return fmt::format("INSERT INTO {} SELECT k, COUNT(*) FROM s WHERE {} GROUP BY k;", into,
                       where);
  }
  static std::string Together(const std::string& inserts) {
    return "EXECUTE STATEMENT SET BEGIN " + inserts + " END;";
  }

  const TempFolder folder_;
  Collected collected_;
  int files_ = 0;
  uint64_t runs_ = 0;
  bool monitors_ = true;
  int64_t stop_step_ = 1500;
};

TEST_F(EditedStateTest, AnOperatorKeepsItsStateWhenATwinComesBeforeIt) {
  AddFile("x,1\nx,2\nx,-1\n");
  Run(Count("a", "v > 0"));
  AddFile("x,3\nx,-2\nx,-3\n");
  EXPECT_EQ(Run(Together(Count("b", "v < 0") + Count("a", "v > 0"))).error, std::nullopt);
  AddFile("x,4\n");
  EXPECT_EQ(Run(Together(Count("a", "v >= 0") + Count("b", "v <= 0"))).error, std::nullopt);
  EXPECT_THAT(collected_.Rows(), ElementsAre(R"(["x","4"])"));
}

TEST_F(EditedStateTest, StateThatMerelyFitsIsNotHandedOver) {
  AddFile("x,1\nx,-1\n");
  const std::string copy = "INSERT INTO a SELECT k, v FROM s;";
  Run(Together(copy + Count("b", "v > 0")));
  EXPECT_THAT(Run(Together(copy + Count("c", "v < 0"))).error.value_or(""),
              HasSubstr("state of: Aggregate("));
}

TEST_F(EditedStateTest, StateOutlivesATimeToLiveThatWasRemoved) {
  AddFile("x,1\nx,2\n");
  stop_step_ = 60;
  Run(Count("a", "v > 0"), {{"table.exec.state.ttl", "1 s"}});
  stop_step_ = 3000;
  Run(Count("a", "v > 0"));
  AddFile("x,3\n");
  Run(Count("a", "v > 0"));
  EXPECT_THAT(collected_.Rows(), ElementsAre(R"(["x","3"])"));
}

TEST_F(EditedStateTest, ANewTimeToLiveAppliesToOldState) {
  AddFile("x,1\nx,2\n");
  Run(Count("a", "v > 0"));
  Run(Count("a", "v > 0"), {{"table.exec.state.ttl", "100 ms"}});
  AddFile("x,3\n");
  Run(Count("a", "v > 0"), {{"table.exec.state.ttl", "100 ms"}});
  EXPECT_THAT(collected_.Rows(), ElementsAre(R"(["x","1"])", R"(["x","2"])"));
}

TEST_F(EditedStateTest, ABackfillThatBeginsToMonitorReadsNoFileAgain) {
  for (int file = 0; file < 50; ++file) AddFile("x,1\n");
  monitors_ = false;
  stop_step_ = 30;
  ASSERT_EQ(Run(Count("a", "v > 0")).job.state, JobStatus::State::kStopped);
  monitors_ = true;
  stop_step_ = 3000;
  Run(Count("a", "v > 0"));
  EXPECT_THAT(collected_.Rows(), ElementsAre(R"(["x","50"])"));
}

TEST_F(EditedStateTest, EachJobOfAScriptFindsItsOwnSavepoint) {
  AddFile("x,1\nx,-1\n");
  const std::string script = Count("a", "v > 0") + Count("b", "v < 0");
  const std::string one =
      Run(script, {{"state.savepoints.dir", folder_ / "saved"}}).job.last_savepoint;
  std::filesystem::remove_all(folder_ / "checkpoints");
  EXPECT_THAT(Run(script, {{"execution.state-recovery.path", one}}).error.value_or(""),
              HasSubstr("no savepoint at"));
  AddFile("x,2\n");
  const SimulatedOutcome outcome =
      Run(script, {{"execution.state-recovery.path", folder_ / "saved"}, {"pipeline.name", "new"}});
  EXPECT_EQ(outcome.error, std::nullopt);
  EXPECT_EQ(outcome.rows_read, 2);
}

TEST_F(EditedStateTest, ADrainClosesWindowsOfProcessingTime) {
  AddFile("x,1\nx,2\n");
  Run(R"(INSERT INTO a SELECT k, COUNT(*) FROM TUMBLE(TABLE s, DESCRIPTOR(pt), INTERVAL '1' DAY)
         GROUP BY k, window_start, window_end;)",
      {}, /*drain=*/true);
  EXPECT_THAT(collected_.Rows(), ElementsAre(R"(["x","2"])"));
}

}  // namespace
}  // namespace moulin
