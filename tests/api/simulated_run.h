#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "data/batch.h"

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
};

struct SimulatedOutcome {
  std::optional<std::string> error;
  int64_t steps = 0;
  bool resumed = false;
  int64_t rows_read = 0;
};

// Runs the script in `folder`, one row at a time.
SimulatedOutcome Simulate(const SimulatedRun& run, const std::string& folder, Collected& collected);

}  // namespace moulin
