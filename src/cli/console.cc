#include "cli/console.h"

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <climits>

#include "base/log.h"
#include "data/calendar.h"

namespace moulin {
namespace {

constexpr int64_t kProgressMillis = 250;

std::string Count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

double Seconds(int64_t millis) { return static_cast<double>(millis) / 1000; }

std::string ProgressOf(const JobStatus& status, int64_t now_millis) {
  const int64_t rate =
      status.rows_read * 1000 / std::max<int64_t>(now_millis - status.started_millis, 1);
  std::string text =
      fmt::format("{}, {}/s", Count(status.rows_read, "row"), fmt::group_digits(rate));
  if (status.watermark != kMinTime && status.watermark != kMaxTime)
    AppendTimestamp(text += ", watermark ", status.watermark, 0);
  if (status.last_commit_millis)
    text +=
        fmt::format(", last commit {:.0f} s ago", Seconds(now_millis - *status.last_commit_millis));
  return text;
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

void WriteError(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

Console::Console(std::string output_format, Signals& signals)
    : output_format_(std::move(output_format)),
      signals_(signals),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      shares_terminal_(isatty(STDOUT_FILENO) != 0),
      environment_(Environment::System()) {
  environment_.print = [this](std::string_view text) { Print(text); };
  SetNoticeHandler([this](std::string_view message) { Tell(message); });
}

Console::~Console() { SetNoticeHandler(nullptr); }

void Console::Print(std::string_view text) {
  const std::lock_guard output_lock(output_mutex_);
  if (shares_terminal_) {
    const std::lock_guard lock(mutex_);
    EraseProgress();
    return Environment::System().print(text);
  }
  // In pieces that a pipe takes without blocking, so a reader that has stalled can't prevent a
  // stop.
  constexpr int kPatienceMillis = 2000;
  while (!text.empty()) {
    pollfd output{STDOUT_FILENO, POLLOUT, 0};
    const bool stopping = signals_.stop != 0;
    const int ready = poll(&output, 1, kPatienceMillis);
    if (ready == 0 && stopping) throw UserError("Nothing is reading standard output.");
    if (ready <= 0) continue;
    const std::string_view piece = text.substr(0, PIPE_BUF);
    Environment::System().print(piece);
    text.remove_prefix(piece.size());
  }
}

void Console::EraseProgress() {
  if (std::exchange(shows_progress_, false)) WriteError("\r\x1B[K");
}

void Console::Tell(std::string_view message) {
  const std::lock_guard lock(mutex_);
  EraseProgress();
  WriteError(fmt::format("{}\n", message));
}

void Console::Progress(const std::vector<JobReport>& running) {
  const int64_t now = environment_.clock.NowMillis();
  if (!is_terminal_ || now < next_progress_millis_) return;
  std::vector<std::string> parts;
  for (const JobReport& job : running) {
    if (now - job.status.started_millis >= kProgressMillis)
      parts.push_back(ProgressOf(job.status, now));
  }
  if (parts.empty()) return;
  next_progress_millis_ = now + kProgressMillis;
  const std::lock_guard lock(mutex_);
  WriteError(fmt::format("\r\x1B[K{:.{}}", fmt::format("{}", fmt::join(parts, " | ")),
                         TerminalWidth() - 1));
  shows_progress_ = true;
}

void Console::JobEnded(const JobReport& job) {
  static constexpr const char* kOutcomes[] = {"running", "finished", "stopped", "cancelled",
                                              "failed"};
  const JobStatus& status = job.status;
  std::string line =
      fmt::format("{}: {} after {:.2f} s; read {}, wrote {}", job.label,
                  kOutcomes[static_cast<size_t>(status.state)],
                  Seconds(*status.ended_millis - status.started_millis),
                  Count(status.rows_read, "row"), fmt::group_digits(status.rows_written));
  if (status.late_rows > 0)
    line += fmt::format("; dropped {}", Count(status.late_rows, "late row"));
  std::vector<std::string> skipped;
  for (const auto& [what, count] : status.skipped) {
    if (count > 0) skipped.push_back(fmt::format("{} {}", Count(count, what.first), what.second));
  }
  if (!skipped.empty()) line += fmt::format("; skipped {}", fmt::join(skipped, ", "));
  if (status.commits > 0) line += fmt::format("; {}", Count(status.commits, "commit"));
  if (status.restarts > 0) {
    line += fmt::format("; {}, of {} in all", Count(status.restarts, "restart"),
                        Count(status.restarted_tasks, "task"));
  }
  if (status.state == JobStatus::State::kStopped && status.last_checkpoint_id > 0)
    line += fmt::format("; at checkpoint {}", status.last_checkpoint_id);
  Tell(line + ".");
}

bool Console::WantsStop() {
  if (signals_.stop == 0) return false;
  if (!std::exchange(told_of_stop_, true))
    Tell("Stopping. A second signal ends the program at once.");
  return true;
}

}  // namespace moulin
