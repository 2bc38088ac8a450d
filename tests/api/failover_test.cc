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
