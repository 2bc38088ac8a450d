// A job's coordinator: it hands out splits, runs checkpoints one at a time, and commits them.

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "runtime/deployment.h"
#include "runtime/job.h"
#include "runtime/source_coordinator.h"

namespace moulin {
namespace {

using Reason = TriggerCheckpoint::Reason;
using State = JobStatus::State;

constexpr int64_t kSplitRetryMillis = 50;

void RefuseUnclaimedState(const JobGraph& graph, const Checkpoint& restored) {
  std::vector<std::string> unclaimed;
  for (const auto& [uid, node] : restored.nodes) {
    const bool has_state = node.coordinator_state || !node.key_groups.empty();
    if (has_state && std::ranges::count(graph, uid, &JobNode::uid) == 0) unclaimed.push_back(uid);
  }
  if (unclaimed.empty()) return;
  throw UserError(
      "The edited statement has no place for the checkpointed state of: {}. Undo the edit, or set "
      "'execution.state-recovery.ignore-unclaimed-state' to 'true' to drop that state.",
      fmt::join(unclaimed, "; "));
}

class Coordinator final : public Job, public Activity {
 public:
  Coordinator(JobGraph graph, JobOptions options, const Environment& environment,
              Executor& executor)
      : graph_(std::make_shared<const JobGraph>(std::move(graph))),
        options_(std::move(options)),
        environment_(environment),
        executor_(executor),
        mailbox_(std::make_shared<Mailbox<CoordinatorMessage>>(executor)) {
    status_.started_millis = Now();
    published_ = status_;
  }

  void Start(Checkpoint restored, const std::shared_ptr<Activity>& self) {
    if (!options_.ignore_unclaimed_state) RefuseUnclaimedState(*graph_, restored);
    status_.last_checkpoint_id = restored.id;
    OpenConnectors(restored);
    if (restored.id > 0) NoteCommits(CommitUpTo(restored.id));
    if (restored.finished) {
      outcome_ = State::kFinished;
    } else {
      StartTasks(std::move(restored));
    }
    executor_.Start(mailbox_->owner(), self);
  }

  JobStatus status() const override {
    const std::lock_guard lock(published_mutex_);
    return published_;
  }
  void Stop() override { mailbox_->Send(StopJob{true}); }
  void Cancel() override { mailbox_->Send(StopJob{false}); }

  StepResult Step() override {
    int64_t until_millis = kMaxTime;
    try {
      while (std::optional<CoordinatorMessage> message = mailbox_->Receive()) {
        std::visit([&](auto& each) { Handle(each); }, *message);
      }
      if (!outcome_) {
        until_millis = ServeSplits();
        until_millis = std::min(until_millis, TriggerIfDue());
      }
    } catch (...) {
      Abort(State::kFailed, CurrentError());
      until_millis = kMinTime;
    }
    const bool done = outcome_ && ended_tasks_ == tasks_.size() && !completing_;
    if (done) Close();
    const std::lock_guard lock(published_mutex_);
    published_ = status_;
    return done ? StepResult::Done() : StepResult::Blocked(until_millis);
  }

 private:
  struct PendingCheckpoint {
    int64_t id;
    Reason reason;
    std::map<int, NodeSnapshot> nodes;
    size_t answers = 0;
  };

  int64_t Now() const { return environment_.clock.NowMillis(); }

  void OpenConnectors(const Checkpoint& restored) {
    for (int index = 0; index < std::ssize(*graph_); ++index) {
      const JobNode& node = (*graph_)[index];
      const SubtaskContext context{environment_, 0, node.parallelism, options_.batch_rows};
      const auto found = restored.nodes.find(node.uid);
      const NodeSnapshot* snapshot = found == restored.nodes.end() ? nullptr : &found->second;
      const auto* source = std::get_if<SourceNode>(&node.body);
      const auto* sink = std::get_if<SinkNode>(&node.body);
      if (source != nullptr && !restored.finished) {
        sources_.try_emplace(index, index, *source->source, context, snapshot);
      } else if (sink != nullptr && sink->sink->commits()) {
        MOULIN_CHECK(options_.store);
        committers_[index] = sink->sink->CreateCommitter(
            context, snapshot != nullptr ? snapshot->coordinator_state : std::nullopt);
      }
    }
  }

  void StartTasks(Checkpoint restored) {
    const SubtaskContext context{.environment = environment_, .batch_rows = options_.batch_rows};
    for (TaskDeployment& task :
         PlanDeployment(graph_, context, std::move(restored), executor_, mailbox_)) {
      for (auto& [node, source] : sources_) {
        if (task.nodes.contains(node)) source.AddReader(task.mailbox);
      }
      tasks_.push_back(task.mailbox);
      executor_.Start(tasks_.back()->owner(), MakeTask(std::move(task)));
    }
    if (options_.checkpoint_interval)
      next_checkpoint_millis_ = Now() + options_.checkpoint_interval->count();
  }

  int64_t ServeSplits() {
    bool retry = false;
    for (auto& [node, source] : sources_) {
      source.Serve();
      retry |= source.HasUnanswered();
    }
    return retry ? Now() + kSplitRetryMillis : kMaxTime;
  }

  // Returns when to look again.
  int64_t TriggerIfDue() {
    if (pending_) return kMaxTime;
    const bool drained = drained_tasks_ == tasks_.size();
    if (!drained && !stop_requested_ && Now() < next_checkpoint_millis_)
      return next_checkpoint_millis_;
    const Reason reason = drained           ? Reason::kEndOfInput
                          : stop_requested_ ? Reason::kStop
                                            : Reason::kPeriodic;
    pending_ = {status_.last_checkpoint_id + 1, reason};
    for (const auto& [node, source] : sources_)
      pending_->nodes[node].coordinator_state = source.Snapshot();
    for (const auto& task : tasks_) task->Send(TriggerCheckpoint{pending_->id, reason});
    if (options_.checkpoint_interval)
      next_checkpoint_millis_ = Now() + options_.checkpoint_interval->count();
    return kMaxTime;
  }

  void Handle(const RequestSplit& request) { sources_.at(request.node).Request(request.subtask); }
  void Handle(const TaskDrained& /*message*/) { ++drained_tasks_; }

  void Handle(const TaskProgress& progress) {
    const TaskProgress before = std::exchange(progress_[progress.task], progress);
    status_.rows_read += progress.rows_read - before.rows_read;
    status_.rows_written += progress.rows_written - before.rows_written;
    status_.late_rows += progress.late_rows - before.late_rows;
    status_.watermark = kMaxTime;
    for (const auto& [task, each] : progress_)
      status_.watermark = std::min(status_.watermark, each.watermark);
  }

  void Handle(const TaskEnded& ended) {
    ++ended_tasks_;
    if (ended.error) Abort(State::kFailed, ended.error);
  }

  void Handle(const StopJob& stop) {
    const bool finishing = pending_ && pending_->reason == Reason::kEndOfInput;
    stop_requested_ = true;
    if (!finishing && !(stop.with_checkpoint && options_.checkpoint_interval))
      Abort(State::kCancelled);
  }

  void Handle(AcknowledgeCheckpoint& answer) {
    if (outcome_) return;
    for (auto& [node, snapshot] : answer.nodes) pending_->nodes[node].Merge(std::move(snapshot));
    if (++pending_->answers < tasks_.size()) return;
    completing_ = true;
    // Until it answers, the blocking work alone touches the pending checkpoint and the committers.
    executor_.RunBlocking([this, mailbox = mailbox_] {
      CheckpointCompleted completed;
      try {
        StoreCheckpoint(*pending_);
        completed.commits = CommitUpTo(pending_->id);
      } catch (...) {
        completed.error = CurrentError();
      }
      mailbox->Send(std::move(completed));
    });
  }

  void StoreCheckpoint(PendingCheckpoint& pending) {
    Checkpoint checkpoint{pending.id, pending.reason == Reason::kEndOfInput, options_.plan,
                          options_.origin};
    for (auto& [node, committer] : committers_) {
      NodeSnapshot& snapshot = pending.nodes[node];
      committer->Stage(
          {pending.id, std::move(snapshot.committables), snapshot.watermark, checkpoint.finished});
      snapshot.coordinator_state = committer->Snapshot();
    }
    for (auto& [node, snapshot] : pending.nodes)
      checkpoint.nodes[(*graph_)[node].uid] = std::move(snapshot);
    if (options_.store) options_.store->Save(checkpoint);
  }

  int CommitUpTo(int64_t checkpoint_id) {
    int commits = 0;
    std::map<std::string, std::string> states;
    for (auto& [node, committer] : committers_) {
      commits += committer->Commit(checkpoint_id);
      states[(*graph_)[node].uid] = committer->Snapshot();
    }
    if (commits > 0) options_.store->SaveCommitted(checkpoint_id, states);
    return commits;
  }

  void NoteCommits(int commits) {
    status_.commits += commits;
    if (commits > 0) status_.last_commit_millis = Now();
  }

  void Handle(const CheckpointCompleted& completed) {
    completing_ = false;
    if (completed.error) return Abort(State::kFailed, completed.error);
    NoteCommits(completed.commits);
    status_.last_checkpoint_id = pending_->id;
    if (!outcome_ && pending_->reason == Reason::kStop) outcome_ = State::kStopped;
    if (!outcome_ && pending_->reason == Reason::kEndOfInput) outcome_ = State::kFinished;
    pending_.reset();
    next_checkpoint_millis_ =
        std::max(next_checkpoint_millis_, Now() + options_.checkpoint_min_pause.count());
  }

  // The first cause stands.
  void Abort(State state, const std::optional<Error>& error = std::nullopt) {
    if (outcome_) return;
    outcome_ = state;
    status_.error = error;
    for (const auto& task : tasks_) task->Send(CancelTask{});
  }

  void Close() {
    sources_.clear();
    committers_.clear();
    status_.state = *outcome_;
    status_.ended_millis = Now();
  }

  const std::shared_ptr<const JobGraph> graph_;
  const JobOptions options_;
  const Environment& environment_;
  Executor& executor_;
  const std::shared_ptr<Mailbox<CoordinatorMessage>> mailbox_;
  std::vector<std::shared_ptr<Mailbox<TaskMessage>>> tasks_;
  std::map<int, SourceCoordinator> sources_;
  std::map<int, std::unique_ptr<Committer>> committers_;
  std::map<int, TaskProgress> progress_;
  size_t drained_tasks_ = 0;
  size_t ended_tasks_ = 0;
  std::optional<PendingCheckpoint> pending_;
  bool completing_ = false;
  bool stop_requested_ = false;
  int64_t next_checkpoint_millis_ = kMaxTime;
  std::optional<State> outcome_;  // decided, though tasks may still be ending
  JobStatus status_;
  mutable std::mutex published_mutex_;
  JobStatus published_;
};

}  // namespace

std::shared_ptr<Job> StartJob(JobGraph graph, JobOptions options,
                              std::optional<Checkpoint> restored, const Environment& environment,
                              Executor& executor) {
  auto coordinator =
      std::make_shared<Coordinator>(std::move(graph), std::move(options), environment, executor);
  coordinator->Start(std::move(restored).value_or(Checkpoint{}), coordinator);
  return coordinator;
}

}  // namespace moulin
