#pragma once

// Jobs whose results depend on nothing but their input, for simulations to disturb.

#include <span>
#include <string>
#include <vector>

#include "api/simulated_run.h"
#include "support/temp_folder.h"

namespace moulin {

struct SimulatedJob {
  enum class Target : uint8_t { kChangelog, kIceberg, kFiles };

  std::string name;
  Target target;
  // Over the table `events (id, k, v, ts)`.
  std::string query;
};

std::span<const SimulatedJob> SimulatedJobs();

// A folder with a job's input, in which it can be run again and again.
class JobFolder {
 public:
  static constexpr int kFiles = 4;
  static constexpr int kRowsInFile = 150;

  JobFolder(SimulatedJob job, uint64_t input_seed);

  const TempFolder& folder() const { return folder_; }
  // Fills in the script.
  SimulatedOutcome Run(SimulatedRun run);
  // All that has been committed, sorted.
  std::vector<std::string> Rows();

 private:
  std::string Definitions() const;

  const SimulatedJob job_;
  const TempFolder folder_;
  Collected collected_;
};

}  // namespace moulin
