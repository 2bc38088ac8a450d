#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "api/listener.h"
#include "cli/result_printer.h"

namespace moulin {

// What signal handlers have asked for.
struct Signals {
  std::atomic<int> stop = 0;  // the signal's number
  std::atomic<bool> savepoint = false;
};

// The program's two streams: results go to standard output, and all else to standard error, where
// a terminal also gets a line of live progress. It takes over notices for as long as it lives.
class Console final : public SessionListener {
 public:
  Console(std::string output_format, Signals& signals);
  ~Console() override;

  // The system's, but for printing through here.
  const Environment& environment() const { return environment_; }
  void Tell(std::string_view message);

  void BeginResult(const ResultHeader& header) override {
    printer_ = MakeResultPrinter(output_format_, header, environment_);
  }
  void ResultRows(const Batch& batch) override { printer_->Rows(batch); }
  void EndResult(bool complete) override { std::exchange(printer_, nullptr)->End(complete); }
  void Progress(const std::vector<JobReport>& running) override;
  void JobEnded(const JobReport& job) override;
  bool WantsStop() override;
  bool WantsSavepoint() override { return signals_.savepoint.exchange(false); }

 private:
  void Print(std::string_view text);
  void EraseProgress();

  const std::string output_format_;
  Signals& signals_;
  const bool is_terminal_;      // standard error
  const bool shares_terminal_;  // whether standard output is one too
  Environment environment_;
  std::unique_ptr<ResultPrinter> printer_;
  std::mutex output_mutex_;  // guards standard output
  std::mutex mutex_;         // guards standard error, and `shows_progress_`
  bool shows_progress_ = false;
  bool told_of_stop_ = false;
  int64_t next_progress_millis_ = 0;
};

}  // namespace moulin
