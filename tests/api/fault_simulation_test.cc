// Whole jobs, under every kind of fault that a seed can pick, give what they give undisturbed.
// MOULIN_SEEDS=N runs that many seeds, and MOULIN_SEED=N starts at that one.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "api/simulated_jobs.h"
#include "base/text.h"

namespace moulin {
namespace {

using State = JobStatus::State;

struct Coverage {
  int resumes = 0;
  int restarts = 0;
  int savepoints = 0;
};

std::optional<int64_t> Variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? ParseInt64(text) : std::nullopt;
}

template <size_t kCount>
std::string OneOf(Random& random, const char* const (&choices)[kCount]) {
  return choices[random.Below(kCount)];
}

SimulatedRun WithFaults(Random& random, const SimulatedOutcome& whole, OptionMap settings) {
  settings["parallelism.default"] = OneOf(random, {"1", "2", "3", "4"});
  settings["memory.limit"] = OneOf(random, {"1 gb", "1 gb", "1 gb", "1 mb", "100 kb", "16 kb"});
  settings["execution.checkpointing.num-retained"] = OneOf(random, {"1", "2"});
  settings["jobmanager.execution.failover-strategy"] = OneOf(random, {"region", "region", "full"});
  settings["restart-strategy.type"] = "fixed-delay";
  settings["restart-strategy.fixed-delay.attempts"] = "8";
  settings["restart-strategy.fixed-delay.delay"] = OneOf(random, {"0", "5 ms", "100 ms"});
  SimulatedRun run{.settings = settings, .seed = random.Next()};
  const auto within = [&](int64_t whole_run) {
    return 1 + static_cast<int64_t>(random.Below(whole_run));
  };
  const uint64_t end = random.Below(4);
  if (end == 0) run.crash_step = within(whole.steps);
  if (end == 1) run.crash_call = within(whole.calls);
  if (end == 2) run.stop_step = within(whole.steps);
  if (random.Below(2) == 0) run.failing_calls = 3.0 / static_cast<double>(whole.calls);
  if (random.Below(3) == 0) run.slow_calls = 0.1;
  if (random.Below(3) == 0) run.lost_notices = 0.5;
  return run;
}

struct Undisturbed {
  SimulatedOutcome outcome;
  std::vector<std::string> rows;
};

// Many seeds share one, which saves a third of the time.
const Undisturbed& RunUndisturbed(const SimulatedJob& job, uint64_t input_seed,
                                  const OptionMap& settings) {
  static std::map<std::tuple<std::string, uint64_t, OptionMap>, Undisturbed> known;
  const auto [found, is_new] = known.try_emplace({job.name, input_seed, settings});
  if (!is_new) return found->second;
  JobFolder folder(job, input_seed);
  return found->second = {folder.Run({.settings = settings}), folder.Rows()};
}

void CheckSeed(uint64_t seed, Coverage& coverage) {
  Random random(seed);
  const SimulatedJob& job = SimulatedJobs()[seed % SimulatedJobs().size()];
  OptionMap settings = {
      {"execution.runtime-mode", OneOf(random, {"streaming", "streaming", "streaming", "batch"})},
      {"execution.batch-rows", OneOf(random, {"4", "10", "30"})}};
  SCOPED_TRACE(fmt::format("MOULIN_SEED={} MOULIN_SEEDS=1: {}, {}", seed, job.name,
                           settings["execution.runtime-mode"]));
  const uint64_t input_seed = seed / 1000;
  const auto& [whole, expected] = RunUndisturbed(job, input_seed, settings);
  ASSERT_EQ(whole.error, std::nullopt);
  ASSERT_FALSE(expected.empty());

  JobFolder disturbed(job, input_seed);
  const TempFolder& folder = disturbed.folder();
  settings["execution.checkpointing.savepoint-dir"] = folder / "savepoints";
  constexpr int kRunsWithFaults = 5;
  for (int attempt = 0;; ++attempt) {
    ASSERT_LE(attempt, kRunsWithFaults);
    const SimulatedOutcome outcome = disturbed.Run(
        attempt < kRunsWithFaults ? WithFaults(random, whole, settings)
                                  : SimulatedRun{.settings = settings, .seed = random.Next()});
    coverage.resumes += outcome.resumed && outcome.rows_read > 0 ? 1 : 0;
    coverage.restarts += outcome.job.restarts > 0 ? 1 : 0;
    if (outcome.error) {
      ASSERT_NE(outcome.error->find(kSimulatedFault), std::string::npos) << *outcome.error;
    }
    if (outcome.job.state == State::kFinished || outcome.skipped) break;
    if (outcome.job.state != State::kStopped) continue;
    // Nothing but the savepoint is left, and that is somewhere else.
    const std::string moved = folder / fmt::format("moved-{}", attempt);
    std::filesystem::rename(outcome.job.last_savepoint, moved);
    std::filesystem::remove_all(folder / "checkpoints");
    settings["execution.state-recovery.path"] = moved;
    ++coverage.savepoints;
  }
  const std::vector<std::string> rows = disturbed.Rows();
  std::vector<std::string> lost;
  std::vector<std::string> extra;
  std::ranges::set_difference(expected, rows, std::back_inserter(lost));
  std::ranges::set_difference(rows, expected, std::back_inserter(extra));
  ASSERT_TRUE(rows == expected) << fmt::format("lost: {}\nextra: {}", lost, extra);
}

TEST(FaultSimulation, NoFaultChangesAResult) {
  const int64_t first = Variable("MOULIN_SEED").value_or(1);
  const int64_t count = Variable("MOULIN_SEEDS").value_or(200);
  Coverage coverage;
  for (int64_t seed = first; seed < first + count && !HasFailure(); ++seed)
    CheckSeed(seed, coverage);
  fmt::print("{} seeds: {} runs resumed in mid-stream, {} restarted, {} began from a savepoint\n",
             count, coverage.resumes, coverage.restarts, coverage.savepoints);
  if (count < 200 || HasFailure()) return;
  EXPECT_GT(std::min({coverage.resumes, coverage.restarts, coverage.savepoints}), count / 10);
}

}  // namespace
}  // namespace moulin
