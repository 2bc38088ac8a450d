#include "api/simulated_run.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "api/session.h"
#include "base/log.h"
#include "connectors/builtin_connectors.h"
#include "support/simulation.h"

namespace moulin {
namespace {

using nlohmann::json;

class CollectWriter final : public SinkWriter {
 public:
  CollectWriter(const TableUse& use, const Environment& environment)
      : schema_(use.table.WrittenSchema()), eval_{environment, use.time_zone} {}

  void Write(const Batch& batch) override {
    std::vector<json> rows(batch.rows, json::array());
    for (size_t i = 0; i < schema_.size(); ++i) {
      const Column text = DisplayText(batch.columns[i], schema_[i].type, eval_);
      for (int row = 0; row < batch.rows; ++row)
        rows[row].push_back(text.IsNull(row) ? json() : json(text.BytesAt(row)));
    }
    for (int row = 0; row < batch.rows; ++row) {
      changes_.push_back(static_cast<char>(batch.KindAt(row)) +
                         rows[row].dump(-1, ' ', false, json::error_handler_t::replace));
    }
  }

  std::vector<std::string> PrepareCommit() override { return std::exchange(changes_, {}); }

 private:
  Schema schema_;
  EvalContext eval_;
  std::vector<std::string> changes_;
};

class CollectCommitter final : public Committer {
 public:
  CollectCommitter(Collected& collected, Storage& storage, const std::optional<std::string>& state)
      : collected_(collected), storage_(storage) {
    if (state) json::parse(*state).get_to(pending_);
  }

  void Stage(CommitInterval interval) override {
    pending_[interval.checkpoint_id] = interval.committables;
  }
  std::string Snapshot() const override { return json(pending_).dump(); }

  int Commit(int64_t /*checkpoint_id*/) override {
    storage_.Stat("/");  // fails if the process has died
    for (const auto& [id, changes] : std::exchange(pending_, {})) {
      if (collected_.by_checkpoint.contains(id)) continue;
      for (const std::string& change : changes)
        collected_.by_checkpoint[id].push_back({static_cast<RowKind>(change[0]), change.substr(1)});
    }
    return 1;
  }

 private:
  Collected& collected_;
  Storage& storage_;
  std::map<int64_t, std::vector<std::string>> pending_;
};

class CollectSink final : public Sink {
 public:
  CollectSink(TableUse use, Collected& collected) : use_(std::move(use)), collected_(collected) {}

  Changelog accepted_changelog() const override {
    return use_.table.primary_key.empty() ? Changelog::kRetract : Changelog::kUpsert;
  }
  bool commits() const override { return true; }
  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& context) const override {
    return std::make_unique<CollectWriter>(use_, context.environment);
  }
  std::unique_ptr<Committer> CreateCommitter(
      const SubtaskContext& context, const std::optional<std::string>& state) const override {
    return std::make_unique<CollectCommitter>(collected_, context.environment.storage, state);
  }

 private:
  TableUse use_;
  Collected& collected_;
};

// Stands between the runtime and a committer, and loses some notices that a checkpoint is complete.
// That of the last checkpoint is never lost, since the job would not end without it.
class LossyCommitter final : public Committer {
 public:
  LossyCommitter(std::unique_ptr<Committer> committer, double chance, Random random)
      : committer_(std::move(committer)), chance_(chance), random_(random) {}

  void Stage(CommitInterval interval) override {
    may_lose_ = !interval.is_last;
    committer_->Stage(std::move(interval));
  }
  std::string Snapshot() const override { return committer_->Snapshot(); }
  int Commit(int64_t checkpoint_id) override {
    return may_lose_ && random_.Fraction() < chance_ ? 0 : committer_->Commit(checkpoint_id);
  }
  std::function<void(const std::atomic<bool>&)> PostCommit() override {
    return committer_->PostCommit();
  }

 private:
  std::unique_ptr<Committer> committer_;
  double chance_;
  Random random_;
  bool may_lose_ = false;
};

class LossySink final : public Sink {
 public:
  LossySink(std::shared_ptr<const Sink> sink, double chance)
      : sink_(std::move(sink)), chance_(chance) {}

  Changelog accepted_changelog() const override { return sink_->accepted_changelog(); }
  bool commits() const override { return sink_->commits(); }
  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& context) const override {
    return sink_->CreateWriter(context);
  }
  std::unique_ptr<Committer> CreateCommitter(
      const SubtaskContext& context, const std::optional<std::string>& state) const override {
    return std::make_unique<LossyCommitter>(sink_->CreateCommitter(context, state), chance_,
                                            context.environment.make_random());
  }

 private:
  std::shared_ptr<const Sink> sink_;
  double chance_;
};

ConnectorRegistry WithLostNotices(const ConnectorRegistry& sound, double chance) {
  ConnectorRegistry lossy;
  for (const auto& [type, factory] : sound.catalogs()) lossy.Add(factory);
  for (const auto& [name, connector] : sound.connectors()) {
    Connector copy = connector;
    if (connector.make_sink) {
      copy.make_sink = [make = connector.make_sink, chance](const TableUse& use,
                                                            const WriteRequest& request) {
        return std::make_shared<LossySink>(make(use, request), chance);
      };
    }
    lossy.Add(copy);
  }
  return lossy;
}

struct QuietListener final : SessionListener {
  void BeginResult(const ResultHeader& /*header*/) override {}
  void ResultRows(const Batch& /*batch*/) override {}
  void EndResult(bool /*complete*/) override {}
  void JobEnded(const JobReport& job) override {
    outcome.rows_read += job.status.rows_read;
    outcome.job = job.status;
  }
  bool WantsStop() override { return wants_stop(); }

  std::function<bool()> wants_stop;
  SimulatedOutcome outcome;
};

}  // namespace

std::vector<Collected::Change> Collected::Changes() const {
  std::vector<Change> all;
  for (const auto& [id, changes] : by_checkpoint)
    all.insert(all.end(), changes.begin(), changes.end());
  return all;
}

std::vector<std::string> Collected::Rows() const {
  std::multiset<std::string> rows;
  for (const Change& change : Changes()) {
    if (!IsRetraction(change.kind)) {
      rows.insert(change.row);
    } else if (rows.extract(change.row).empty()) {
      ADD_FAILURE() << "retracted a row that is not there: " << change.row;
    }
  }
  return {rows.begin(), rows.end()};
}

SimulatedOutcome Simulate(const SimulatedRun& run, const std::string& folder,
                          Collected& collected) {
  TickingClock clock;
  MemoryBudget memory(1 << 30);
  SimulatedExecutor executor(run.seed, clock);
  QuietListener listener;
  listener.wants_stop = [&] { return executor.steps() >= run.stop_step.value_or(INT64_MAX); };
  SimulatedOutcome& outcome = listener.outcome;
  Random seeds(run.seed);
  FaultyStorage storage([&](std::string_view path, bool has_taken_effect) {
    // From then on nothing that it does has any effect. A bug is what no one tries again.
    if (++outcome.calls >= run.crash_call.value_or(INT64_MAX) ||
        executor.steps() >= run.crash_step.value_or(INT64_MAX)) {
      throw BugError("{} death of the process.", kSimulatedFault);
    }
    if (seeds.Fraction() < run.slow_calls)
      clock.AdvanceTo(clock.NowMillis() + static_cast<int64_t>(seeds.Below(100)));
    if (seeds.Fraction() < run.failing_calls || (run.fails && run.fails(path))) {
      throw Error(has_taken_effect ? ErrorKind::kOutcomeUnknown : ErrorKind::kRetryable,
                  fmt::format("{} failure at '{}'.", kSimulatedFault, path));
    }
  });
  const Environment environment{clock, storage, memory, [&] { return Random(seeds.Next()); },
                                [](std::string_view) {}};
  ConnectorRegistry connectors = BuiltinConnectors();
  connectors.Add(Connector{.name = "collect",
                           .options = [](const OptionMap&) { return OptionSpecs{}; },
                           .make_sink =
                               [&](const TableUse& use, const WriteRequest&) {
                                 return std::make_shared<CollectSink>(use, collected);
                               }});
  if (run.lost_notices > 0) connectors = WithLostNotices(connectors, run.lost_notices);
  SetNoticeHandler([&](std::string_view notice) {
    outcome.resumed |= notice.starts_with("Resuming");
    outcome.skipped |= notice.starts_with("Skipping");
  });
  try {
    Session session(environment, executor, listener, connectors);
    session.SetDefault("execution.checkpointing.dir", JoinPath(folder, "checkpoints"));
    session.SetDefault("io.tmp.dirs", JoinPath(folder, "spill"));
    session.SetDefault("execution.checkpointing.interval", "20 ms");
    session.SetDefault("execution.checkpointing.min-pause", "10 ms");
    session.SetDefault("pipeline.auto-watermark-interval", "0");
    session.SetDefault("execution.batch-rows", "1");
    session.SetDefault("table.local-time-zone", "UTC");
    session.SetDefault("parallelism.default", "1");
    for (const auto& [key, value] : run.settings) session.SetDefault(key, value);
    session.Run({.text = run.script, .path = "script.sql", .drain = run.drain});
  } catch (const Error& error) {
    outcome.error = error.message();
  }
  SetNoticeHandler(nullptr);
  EXPECT_EQ(memory.used_bytes(), 0);
  outcome.steps = executor.steps();
  EXPECT_TRUE(Storage::Local().List(JoinPath(folder, "spill")).empty());
  return outcome;
}

}  // namespace moulin
