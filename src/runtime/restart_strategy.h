#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/options.h"
#include "base/random.h"

namespace moulin {

// Flink's strategies are all cases of this one.
struct RestartPolicy {
  // A failure is final if there have been this many restarts within `window` before it.
  int64_t restarts = 0;
  std::optional<Duration> window;
  // Each delay is `multiplier` times the last, up to `longest_delay`, give or take `jitter` of it.
  Duration delay{0};
  double multiplier = 1;
  Duration longest_delay = Duration::max();
  double jitter = 0;
  // After this long without a failure, the earlier ones are forgotten.
  std::optional<Duration> reset_after;
  // Otherwise only the regions that a failure touches start again.
  bool whole_job = false;
};

class RestartStrategy {
 public:
  RestartStrategy(const RestartPolicy& policy, Random random) : policy_(policy), random_(random) {}

  // How long to wait before the restart, or nothing if the failure is final.
  std::optional<Duration> OnFailure(int64_t now_millis);

 private:
  const RestartPolicy policy_;
  Random random_;
  int64_t counted_ = 0;
  std::deque<int64_t> recent_millis_;  // of the failures within the window
  int64_t restart_millis_ = 0;
};

}  // namespace moulin
