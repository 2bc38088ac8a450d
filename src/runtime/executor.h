#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/clock.h"

namespace moulin {

struct StepResult {
  enum class Kind : uint8_t { kProgress, kBlocked, kDone };

  static StepResult Progress() { return {Kind::kProgress}; }
  static StepResult Blocked(int64_t until_millis = kMaxTime) {
    return {Kind::kBlocked, until_millis};
  }
  static StepResult Done() { return {Kind::kDone}; }

  Kind kind;
  int64_t until_millis = kMaxTime;
};

// Work that takes turns on a thread: a task, or a job's coordinator.
class Activity {
 public:
  virtual ~Activity() = default;
  // Does a bounded amount of work, and does not throw. Calls never overlap.
  virtual StepResult Step() = 0;
};

// Runs activities. Tests replace it to choose their order. Thread-safe.
class Executor {
 public:
  using Id = int64_t;

  virtual ~Executor() = default;

  // How many activities can take a step at once.
  virtual int workers() const = 0;

  // For an activity that is yet to start, so that others can be told how to wake it.
  virtual Id NewId() = 0;
  // The executor drops the activity when it is done.
  virtual void Start(Id id, std::shared_ptr<Activity> activity) = 0;
  // Makes sure that a step begins after this call, unless the activity is done.
  virtual void Wake(Id id) = 0;
  // Runs `work`, which may block on I/O and does not throw, away from the activities.
  virtual void RunBlocking(std::function<void()> work) = 0;
  // Returns when `condition` holds, or at about the deadline. It is tested as activities end.
  virtual void Await(const std::function<bool()>& condition, int64_t deadline_millis) = 0;
};

// Destroy it only once every activity is done.
std::unique_ptr<Executor> MakeThreadExecutor(const Clock& clock, int worker_threads);

// The cores that this process may use.
int AvailableCores();

}  // namespace moulin
