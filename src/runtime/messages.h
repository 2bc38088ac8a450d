#pragma once

// All that the coordinator and the tasks say to each other. Every message is plain data.

#include <cstdint>
#include <map>
#include <optional>
#include <variant>

#include "base/error.h"
#include "runtime/checkpoint.h"
#include "runtime/source.h"

namespace moulin {

struct AssignSplit {
  int node;
  Split split;
};

// The enumerator's state, sent whenever it changes.
struct SourceStatus {
  int node = 0;
  int64_t watermark_hold = kMinTime;
  bool exhausted = false;
  bool operator==(const SourceStatus&) const = default;
};

// Splits assigned before it are the reader's to store, and those after it the enumerator's.
struct TriggerCheckpoint {
  enum class Reason : uint8_t { kPeriodic, kStop, kEndOfInput };
  int64_t id;
  Reason reason;  // for any but kPeriodic, the task ends once it has answered
};

struct CancelTask {};

using TaskMessage = std::variant<AssignSplit, SourceStatus, TriggerCheckpoint, CancelTask>;

struct RequestSplit {
  int node;
  int subtask;
};

// Totals since the task began.
struct TaskProgress {
  int task = 0;
  int64_t rows_read = 0;
  int64_t rows_written = 0;
  int64_t late_rows = 0;
  int64_t watermark = kMaxTime;  // the lowest of its sources
  bool operator==(const TaskProgress&) const = default;
};

// Every input has ended, and all output is made.
struct TaskDrained {};

struct AcknowledgeCheckpoint {
  std::map<int, NodeSnapshot> nodes;
};

// The task's last message. It has released everything that it held.
struct TaskEnded {
  std::optional<Error> error;
};

// From the coordinator's own blocking work.
struct CheckpointCompleted {
  int commits = 0;
  std::optional<Error> error;
};

// From the job's owner.
struct StopJob {
  bool with_checkpoint;
};

using CoordinatorMessage =
    std::variant<RequestSplit, TaskProgress, TaskDrained, AcknowledgeCheckpoint, TaskEnded,
                 CheckpointCompleted, StopJob>;

}  // namespace moulin
