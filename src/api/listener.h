#pragma once

#include <string>
#include <vector>

#include "data/batch.h"
#include "expr/evaluator.h"
#include "runtime/job.h"

namespace moulin {

struct ResultHeader {
  Schema schema;
  bool retracts = false;
  bool bounded = true;
  // For EXPLAIN and SHOW CREATE, whose one value is best shown as it is.
  bool is_text = false;
  std::string time_zone = "UTC";
};

struct JobReport {
  std::string label;  // such as "INSERT INTO lake.web.clicks"
  JobStatus status;
};

// Hears what a session does. Rows come from a job's thread and all else from the session's, so
// ResultRows can overlap with Progress and JobEnded.
class SessionListener {
 public:
  virtual ~SessionListener() = default;

  virtual void BeginResult(const ResultHeader& header) = 0;
  virtual void ResultRows(const Batch& batch) = 0;
  // Also after a query that failed or was stopped.
  virtual void EndResult(bool complete) = 0;

  // Several times a second while jobs run.
  virtual void Progress(const std::vector<JobReport>& /*running*/) {}
  virtual void JobEnded(const JobReport& /*job*/) {}
  // Asked as often as Progress is called, and between statements.
  virtual bool WantsStop() { return false; }
  // Asked as often, and true once for each savepoint that every running job should take.
  virtual bool WantsSavepoint() { return false; }
};

}  // namespace moulin
