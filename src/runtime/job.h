#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/environment.h"
#include "base/error.h"
#include "base/options.h"
#include "runtime/checkpoint.h"
#include "runtime/executor.h"
#include "runtime/job_graph.h"

namespace moulin {

struct JobOptions {
  int batch_rows = 4096;
  // Without an interval, as in batch mode, the only checkpoint is the one at the end of the input,
  // and stopping abandons the work.
  std::optional<Duration> checkpoint_interval;
  Duration checkpoint_min_pause{0};
  // Without a store, checkpoints are not kept. A job whose sinks commit must have one.
  std::optional<CheckpointStore> store;
  // Copied into every checkpoint.
  std::string plan;
  std::string origin;
  // Whether restored state that no node claims may be dropped.
  bool ignore_unclaimed_state = false;
};

struct JobStatus {
  enum class State : uint8_t { kRunning, kFinished, kStopped, kCancelled, kFailed };

  State state = State::kRunning;
  std::optional<Error> error;
  // These count from the start of this process's run of the job.
  int64_t rows_read = 0;
  int64_t rows_written = 0;
  int64_t late_rows = 0;
  int64_t commits = 0;
  int64_t watermark = kMinTime;
  int64_t last_checkpoint_id = 0;
  int64_t started_millis = 0;
  std::optional<int64_t> last_commit_millis;
  std::optional<int64_t> ended_millis;
};

// A running job. Thread-safe.
class Job {
 public:
  virtual ~Job() = default;

  virtual JobStatus status() const = 0;
  // Takes a last checkpoint and commits it, if the job takes checkpoints as it goes; otherwise
  // cancels. Both return at once.
  virtual void Stop() = 0;
  virtual void Cancel() = 0;
};

// Commits what the restored checkpoint left pending, then starts the tasks.
std::shared_ptr<Job> StartJob(JobGraph graph, JobOptions options,
                              std::optional<Checkpoint> restored, const Environment& environment,
                              Executor& executor);

}  // namespace moulin
