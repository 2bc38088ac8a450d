// What a failure restarts, and what it leaves running.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/simulated_jobs.h"

namespace moulin {
namespace {

using State = JobStatus::State;
using testing::HasSubstr;

constexpr int kRows = JobFolder::kFiles * JobFolder::kRowsInFile;

const SimulatedJob& JobNamed(std::string_view name) {
  return *std::ranges::find(SimulatedJobs(), name, &SimulatedJob::name);
}

// Runs the job with four subtasks. Of the calls that touch a data file, the `failing` ones fail.
JobStatus RunFailing(std::string_view name, std::set<int> failing, OptionMap settings = {}) {
  JobFolder undisturbed(JobNamed(name), 1);
  undisturbed.Run({.settings = {{"execution.batch-rows", "100"}}});
  JobFolder folder(JobNamed(name), 1);
  settings.insert({{"parallelism.default", "4"}, {"execution.batch-rows", "2"}});
  int calls = 0;
  const auto fails = [&](std::string_view path) {
    return path.ends_with(".parquet") && failing.contains(++calls);
  };
  const SimulatedOutcome outcome = folder.Run({.settings = settings, .fails = fails});
  if (!outcome.error) {
    EXPECT_EQ(folder.Rows(), undisturbed.Rows());
  }
  return outcome.job;
}

TEST(Failover, OnePipelineOfSeveralRestartsAlone) {
  for (const int call : {1, 6, 11, 16}) {
    const JobStatus job = RunFailing("copy to Iceberg", {call});
    EXPECT_EQ(job.state, State::kFinished);
    EXPECT_EQ(job.restarts, 1);
    EXPECT_EQ(job.restarted_tasks, 1);
    // No more than one reader's file was read again.
    EXPECT_THAT(job.rows_read,
                testing::AllOf(testing::Gt(kRows), testing::Le(kRows + JobFolder::kRowsInFile)));
  }
}

TEST(Failover, TheFullStrategyRestartsEveryPipeline) {
  const JobStatus job =
      RunFailing("copy to Iceberg", {6}, {{"jobmanager.execution.failover-strategy", "full"}});
  EXPECT_EQ(job.state, State::kFinished);
  EXPECT_EQ(job.restarted_tasks, 4);
}

TEST(Failover, APipelinedExchangeTiesItsTasksTogether) {
  const JobStatus job = RunFailing("sliding sums", {1});
  EXPECT_EQ(job.state, State::kFinished);
  EXPECT_EQ(job.restarted_tasks, 8);
}

TEST(Failover, ABatchRegionReadsItsShuffleAgainAndNotTheSource) {
  for (const char* memory : {"1 gb", "16 kb"}) {
    const JobStatus job = RunFailing(
        "sliding sums", {1}, {{"execution.runtime-mode", "batch"}, {"memory.limit", memory}});
    EXPECT_EQ(job.state, State::kFinished);
    EXPECT_EQ(job.restarted_tasks, 1);
    EXPECT_EQ(job.rows_read, kRows);
  }
}

// While one pipeline fails, the other's writers have answered a checkpoint that is then abandoned.
TEST(Failover, W1UpsertsOfAnAbandonedCheckpointStayApartFromTheNextOnes) {
  constexpr std::string_view kLake =
      "CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = '{}/lake'); USE CATALOG lake;";
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    const JobFolder input(JobNamed("copy to Iceberg"), seed);
    const std::string& folder = input.folder().path();
    const std::string jobs = fmt::format(R"(
        CREATE TABLE counts (k BIGINT PRIMARY KEY NOT ENFORCED, n BIGINT);
        CREATE TABLE failing (id BIGINT);
        CREATE TEMPORARY TABLE events (id BIGINT, k BIGINT, v BIGINT, ts STRING)
        WITH ('connector' = 'filesystem', 'path' = '{}/events', 'format' = 'csv');
        CREATE TEMPORARY TABLE twin LIKE events;
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO counts SELECT v, COUNT(*) FROM events GROUP BY v;
          INSERT INTO failing SELECT id FROM twin;
        END;)",
                                         folder);
    int calls = 0;
    Collected read;
    const SimulatedOutcome outcome =
        Simulate({.script = fmt::format(kLake, folder) + jobs,
                  .settings = {{"execution.batch-rows", "4"},
                               {"restart-strategy", "fixed-delay"},
                               {"restart-strategy.fixed-delay.attempts", "10"},
                               {"restart-strategy.fixed-delay.delay", "0 s"}},
                  .seed = seed,
                  .fails =
                      [&](std::string_view path) {
                        return path.find("/failing/data/") != std::string_view::npos &&
                               ++calls % 4 == 0 && calls < 20;
                      }},
                 folder, read);
    ASSERT_EQ(outcome.error, std::nullopt);
    EXPECT_GT(outcome.job.restarts, 0);
    const std::string check = R"(CREATE TEMPORARY TABLE sums WITH ('connector' = 'collect')
                                 AS SELECT COUNT(*) AS c, SUM(n) AS s FROM counts;)";
    Simulate({fmt::format(kLake, folder) + check, {{"execution.runtime-mode", "batch"}}}, folder,
             read);
    EXPECT_THAT(read.Rows(), testing::ElementsAre(fmt::format(R"(["10","{}"])", kRows)));
  }
}

TEST(Failover, TheStrategyDecidesWhenAFailureIsFinal) {
  const JobStatus job = RunFailing("copy to Iceberg", {1}, {{"restart-strategy", "none"}});
  EXPECT_EQ(job.state, State::kFailed);
  EXPECT_EQ(job.restarts, 0);
  EXPECT_THAT(job.error->message(), HasSubstr(".parquet"));
}

TEST(Failover, BadDataIsNotRetried) {
  JobFolder folder(JobNamed("copy to Iceberg"), 1);
  Storage::Local().WriteAll(folder.folder() / "events/bad.csv", "one,2,3,2026-01-01 00:00:00\n");
  const SimulatedOutcome outcome =
      folder.Run({.settings = {{"restart-strategy", "exponential-delay"}}});
  EXPECT_THAT(*outcome.error, HasSubstr("bad.csv"));
  EXPECT_EQ(outcome.job.restarts, 0);
}

}  // namespace
}  // namespace moulin
