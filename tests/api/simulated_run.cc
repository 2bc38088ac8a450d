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

struct QuietListener final : SessionListener {
  void BeginResult(const ResultHeader& /*header*/) override {}
  void ResultRows(const Batch& /*batch*/) override {}
  void EndResult(bool /*complete*/) override {}
  void JobEnded(const JobReport& job) override { rows_read += job.status.rows_read; }
  int64_t rows_read = 0;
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
  MortalStorage storage([&] { return run.crash_step && executor.steps() >= *run.crash_step; });
  Random seeds(run.seed);
  const Environment environment{clock, storage, memory, [&] { return Random(seeds.Next()); },
                                [](std::string_view) {}};
  ConnectorRegistry connectors = BuiltinConnectors();
  connectors.Add(Connector{.name = "collect",
                           .options = [](const OptionMap&) { return OptionSpecs{}; },
                           .make_sink =
                               [&](const TableUse& use, const WriteRequest&) {
                                 return std::make_shared<CollectSink>(use, collected);
                               }});
  QuietListener listener;
  SimulatedOutcome outcome;
  SetNoticeHandler(
      [&](std::string_view notice) { outcome.resumed |= notice.starts_with("Resuming"); });
  try {
    Session session(environment, executor, listener, connectors);
    session.SetDefault("execution.checkpointing.dir", JoinPath(folder, "checkpoints"));
    session.SetDefault("execution.checkpointing.interval", "20 ms");
    session.SetDefault("execution.checkpointing.min-pause", "10 ms");
    session.SetDefault("pipeline.auto-watermark-interval", "0");
    session.SetDefault("execution.batch-rows", "1");
    session.SetDefault("table.local-time-zone", "UTC");
    session.SetDefault("parallelism.default", "1");
    for (const auto& [key, value] : run.settings) session.SetDefault(key, value);
    session.Run({run.script, "script.sql"});
  } catch (const Error& error) {
    outcome.error = error.message();
  }
  SetNoticeHandler(nullptr);
  EXPECT_EQ(memory.used_bytes(), 0);
  outcome.steps = executor.steps();
  outcome.rows_read = listener.rows_read;
  return outcome;
}

}  // namespace moulin
