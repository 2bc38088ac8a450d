#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "data/batch.h"
#include "runtime/job.h"

namespace moulin {

// What the transactional connector 'collect' has committed. It outlives the runs that write to it.
// A table with a primary key takes upserts, and any other a full changelog.
struct Collected {
  struct Change {
    RowKind kind;
    std::string row;  // a JSON array of the values' text
  };
  std::map<int64_t, std::vector<Change>> by_checkpoint;

  std::vector<Change> Changes() const;
  // The rows that the changes leave, sorted. Retracting a row that is not there fails the test.
  std::vector<std::string> Rows() const;
};

struct SimulatedRun {
  std::string script;
  OptionMap settings;
  uint64_t seed = 1;
  // The process dies at this step.
  std::optional<int64_t> crash_step;
  // Or at this call to storage, which can be in the middle of a commit.
  std::optional<int64_t> crash_call;
  // It is asked to stop at this step.
  std::optional<int64_t> stop_step;
  bool drain = false;
  // The chances that a call to storage fails or is slow, and that a committer is not told of a
  // checkpoint's completion.
  double failing_calls = 0;
  double slow_calls = 0;
  double lost_notices = 0;
  // A call to storage also fails if this says so.
  std::function<bool(std::string_view path)> fails;
};

struct SimulatedOutcome {
  std::optional<std::string> error;
  int64_t steps = 0;
  int64_t calls = 0;
  bool resumed = false;
  bool skipped = false;  // a job, which an earlier run had finished
  int64_t rows_read = 0;
  // Of the last job that ended.
  JobStatus job;
};

// The message of an error that the simulation caused holds this.
inline constexpr std::string_view kSimulatedFault = "Simulated";

// Runs the script in `folder`, one row at a time unless its settings say otherwise.
SimulatedOutcome Simulate(const SimulatedRun& run, const std::string& folder, Collected& collected);

}  // namespace moulin
