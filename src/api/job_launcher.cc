#include "api/job_launcher.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/log.h"
#include "plan/settings.h"
#include "plan/translation.h"

namespace moulin {
namespace {

// Without checkpoints, a streaming job would write files and never commit them.
constexpr Duration kDefaultCheckpointInterval = std::chrono::seconds(10);

class ResultSink final : public Sink {
 public:
  explicit ResultSink(SessionListener& listener) : listener_(listener) {}

  int64_t rows() const { return rows_; }
  Changelog accepted_changelog() const override { return Changelog::kRetract; }
  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& /*context*/) const override {
    return std::make_unique<Writer>(*this);
  }

 private:
  class Writer final : public SinkWriter {
   public:
    explicit Writer(const ResultSink& sink) : sink_(sink) {}
    void Write(const Batch& batch) override {
      sink_.listener_.ResultRows(batch);
      sink_.rows_ += batch.rows;
    }

   private:
    const ResultSink& sink_;
  };

  SessionListener& listener_;
  mutable std::atomic<int64_t> rows_ = 0;
};

bool IsBounded(const JobGraph& graph) {
  return std::ranges::all_of(graph, [](const JobNode& node) {
    const auto* source = std::get_if<SourceNode>(&node.body);
    return source == nullptr || source->source->bounded();
  });
}

bool Commits(const JobGraph& graph) {
  return std::ranges::any_of(graph, [](const JobNode& node) {
    const auto* sink = std::get_if<SinkNode>(&node.body);
    return sink != nullptr && sink->sink->commits();
  });
}

std::vector<std::string> SinksOf(const CompiledPlan& plan) {
  std::vector<std::string> names;
  for (const PlanNode& node : plan.nodes) {
    if (const auto* sink = std::get_if<SinkSpec>(&node.spec))
      names.push_back(sink->use.name.ToString());
  }
  return names;
}

std::string DigestOfTables(const CompiledPlan& plan) {
  std::set<std::string> tables;
  for (const PlanNode& node : plan.nodes) {
    if (const auto* scan = std::get_if<ScanSpec>(&node.spec))
      tables.insert(ToJson(scan->use.table).dump());
    if (const auto* sink = std::get_if<SinkSpec>(&node.spec))
      tables.insert(ToJson(sink->use.table).dump());
  }
  return fmt::format("{:016x}", HashBytes(fmt::format("{}", tables)));
}

// Whether an edit to the DDL before a job that is done was to that job's own tables.
bool TablesChanged(const RunJournal::Step& step, const std::function<std::string()>& compile) {
  try {
    return DigestOfTables(ReadPlan(compile(), "the statement")) != step.tables;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUser) throw;
    return false;  // a later statement, also done, has dropped one
  }
}

JobGraph Translate(const CompiledPlan& plan, const PlannerContext& context,
                   std::shared_ptr<const Sink> result_sink = nullptr) {
  return ToJobGraph(plan, {context.connectors, context.settings,
                           context.environment.clock.NowMillis(), std::move(result_sink)});
}

}  // namespace

JobOptions JobLauncher::OptionsFor(const CompiledPlan& plan, bool commits) const {
  const OptionMap& given = session_.context().settings;
  JobOptions options{.batch_rows = static_cast<int>(settings::kBatchRows.Get(given)),
                     .checkpoint_min_pause = settings::kCheckpointMinPause.Get(given),
                     .ignore_unclaimed_state = settings::kIgnoreUnclaimedState.Get(given)};
  if (plan.streaming) options.checkpoint_interval = settings::kCheckpointInterval.Find(given);
  if (plan.streaming && commits && !options.checkpoint_interval)
    options.checkpoint_interval = kDefaultCheckpointInterval;
  return options;
}

void JobLauncher::Query(const QueryPlan& query) {
  const PlannerContext context = session_.context();
  SessionListener& listener = session_.listener();
  const CompiledPlan plan = ReadPlan(WritePlan(query.plan), "the query");
  const auto sink = std::make_shared<ResultSink>(listener);
  JobGraph graph = Translate(plan, context, sink);
  // Rows that were shown can't be taken back, so a query has nothing to resume.
  JobOptions options = OptionsFor(plan, false);
  options.checkpoint_interval.reset();

  listener.BeginResult({query.schema, query.retracts, IsBounded(graph), false, plan.time_zone});
  const std::shared_ptr<Job> job = StartJob(std::move(graph), std::move(options), std::nullopt,
                                            context.environment, session_.executor());
  jobs_.Add({.label = "SELECT",
             .job = job,
             .on_ended = [&listener](bool finished) { listener.EndResult(finished); },
             .is_satisfied =
                 [sink, limit = query.row_limit] { return limit && sink->rows() >= *limit; }});
  jobs_.Wait(*job);
}

void JobLauncher::Insert(const std::string& digest, const std::string& origin,
                         const std::function<std::string()>& compile) {
  const PlannerContext context = session_.context();
  RunJournal::Step* step = journal_.Claim(digest);
  if (step != nullptr && step->done) {
    if (step->origin != origin && TablesChanged(*step, compile)) journal_.RefuseEdit(*step);
    return Notice(fmt::format("Skipping {}, which is already done.", step->label));
  }
  std::optional<Checkpoint> checkpoint =
      step != nullptr ? journal_.CheckpointsOf(*step).LoadLatest() : std::nullopt;
  const bool keeps_plan = checkpoint && (checkpoint->origin == origin || checkpoint->finished);
  const std::string plan_text = keeps_plan ? checkpoint->plan : compile();
  const CompiledPlan plan = ReadPlan(plan_text, "the checkpoint");
  JobGraph graph = Translate(plan, context);
  const bool commits = Commits(graph);
  const std::string label = fmt::format("INSERT INTO {}", fmt::join(SinksOf(plan), ", "));

  JobOptions options = OptionsFor(plan, commits);
  if (step == nullptr && (commits || options.checkpoint_interval)) {
    step = &journal_.Begin({.digest = digest, .label = label, .sinks = SinksOf(plan)});
    checkpoint = journal_.CheckpointsOf(*step).LoadLatest();
  }
  if (step != nullptr) {
    options.store.emplace(journal_.CheckpointsOf(*step));
    step->origin = origin;
    step->tables = DigestOfTables(plan);
  }
  options.plan = plan_text;
  options.origin = origin;
  if (checkpoint) {
    if (!keeps_plan && !plan.streaming) {
      throw UserError(
          "The unfinished job was streaming, so it can't go on in batch mode. Undo the edit, or "
          "start over with --fresh.");
    }
    Notice(fmt::format("Resuming {} from checkpoint {}{}. To start over, use --fresh.", label,
                       checkpoint->id, keeps_plan ? "" : ", with the edited statement"));
  }

  const bool waits = IsBounded(graph) || settings::kDmlSync.Get(context.settings);
  const std::shared_ptr<Job> job =
      StartJob(std::move(graph), std::move(options), std::move(checkpoint), context.environment,
               session_.executor());
  const auto on_ended = [&journal = journal_, step, commits](bool finished) {
    if (finished && step != nullptr) journal.Finish(*step, commits);
  };
  jobs_.Add({.label = label, .job = job, .on_ended = on_ended, .writes = commits});
  if (waits) jobs_.Wait(*job);
}

}  // namespace moulin
