#include "cli/run_command.h"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "api/session.h"
#include "base/text.h"
#include "cli/config_file.h"
#include "cli/console.h"
#include "connectors/builtin_connectors.h"

namespace moulin {
namespace {

Signals signals;

std::atomic<int64_t> first_signal_millis = 0;

// Some supervisors signal both the process and its group, which is not a second request.
void OnStopSignal(int signal) {
  constexpr int64_t kSameRequestMillis = 500;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  int64_t first = 0;
  if (first_signal_millis.compare_exchange_strong(first, now)) {
    signals.stop = signal;
  } else if (now - first > kSameRequestMillis) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

void PrepareProcess() {
  std::signal(SIGINT, OnStopSignal);
  std::signal(SIGTERM, OnStopSignal);
  std::signal(SIGUSR1, [](int /*signal*/) { signals.savepoint = true; });
  // A closed pipe or a full quota is then an error, after which running jobs still stop in order.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Every subtask of every operator whose state is on disk has files open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Batches come and go all the time. Left to itself, glibc would return their pages to the system
  // and fault them in again.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

// Through a stream, since the script may be a pipe.
std::string ReadScript(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw UserError("Can't open '{}': {}.", path, std::strerror(errno));
  if (std::filesystem::is_directory(path)) throw UserError("'{}' is a folder, not a script.", path);
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

void Configure(Session& session, const RunArguments& arguments) {
  for (const ConfigEntry& entry :
       arguments.config.empty() ? std::vector<ConfigEntry>{} : ReadConfigFile(arguments.config)) {
    try {
      session.SetDefault(entry.key, entry.value);
    } catch (const Error& error) {
      throw error.Within(fmt::format("{}:{}", arguments.config, entry.line));
    }
  }
  for (const std::string& definition : arguments.definitions) {
    const auto [key, value] = SplitDefinition(definition);
    session.SetDefault(key, value);
  }
}

}  // namespace

std::pair<std::string, std::string> SplitDefinition(const std::string& definition) {
  const size_t equals = definition.find('=');
  if (equals == std::string::npos)
    throw UserError("-D{} lacks a value. Write -Dkey=value.", definition);
  return {definition.substr(0, equals), definition.substr(equals + 1)};
}

int ExitStatusOf(ErrorKind kind) {
  return kind == ErrorKind::kUser || kind == ErrorKind::kData ? 1 : 2;
}

int RunCommand(const RunArguments& arguments) {
  Console console(arguments.output, signals);
  std::string text;
  try {
    text = ReadScript(arguments.script);
    // A compiled plan is JSON, and no statement starts as that does.
    if (Trim(text).starts_with('{')) text = "EXECUTE PLAN " + Quote(arguments.script, '\'');
    PrepareProcess();
    const std::unique_ptr<Executor> executor =
        MakeThreadExecutor(console.environment().clock, AvailableCores());
    Session session(console.environment(), *executor, console, BuiltinConnectors());
    Configure(session, arguments);
    const ScriptOutcome outcome =
        session.Run({text, arguments.script, arguments.fresh, arguments.drain});
    // A finished run is forgotten, so a kill during teardown would make a supervisor repeat it.
    std::_Exit(outcome == ScriptOutcome::kInterrupted ? 128 + signals.stop : 0);
  } catch (...) {
    const Error error = CurrentError();
    console.Tell("Error: " + RenderError(error, arguments.script, text));
    return ExitStatusOf(error.kind());
  }
}

}  // namespace moulin
