#include "runtime/task.h"

#include <algorithm>

#include "runtime/source_runner.h"

namespace moulin {
namespace {

// How long rows may wait for their batch to fill, and how often progress is reported.
constexpr int64_t kFlushMillis = 100;
// How long a task keeps its thread while others wait.
constexpr int64_t kStepMillis = 2;

// For each node, how many operators downstream would rather read another input first.
std::vector<int> Postponements(const JobGraph& graph) {
  std::vector<int> counts(graph.size());
  for (int node = static_cast<int>(graph.size()) - 1; node >= 0; --node) {
    const auto* op = std::get_if<OperatorNode>(&graph[node].body);
    for (int input = 0; input < std::ssize(graph[node].inputs); ++input) {
      const bool waits = op != nullptr && op->preferred_input.value_or(input) != input;
      int& count = counts[graph[node].inputs[input].from];
      count = std::max(count, counts[node] + (waits ? 1 : 0));
    }
  }
  return counts;
}

class Task final : public Activity {
 public:
  explicit Task(TaskDeployment deployment)
      : deployment_(std::move(deployment)), clock_(deployment_.context.environment.clock) {}

  StepResult Step() override {
    std::optional<Error> error;
    try {
      if (!chain_) Open();
      const StepResult result = Run();
      if (result.kind != StepResult::Kind::kDone) return result;
    } catch (...) {
      error = CurrentError();
    }
    if (chain_) Report();
    sources_.clear();
    chain_.reset();
    deployment_.gates.clear();
    deployment_.coordinator->Send(TaskEnded{error});
    return StepResult::Done();
  }

 private:
  struct SourceInput {
    int node;
    int postponement;
    std::unique_ptr<SourceRunner> runner;
  };

  void Open() {
    chain_ = std::make_unique<Chain>(deployment_.context);
    const std::vector<int> postponements = Postponements(*deployment_.graph);
    for (const auto& [index, restored] : std::exchange(deployment_.nodes, {})) {
      const JobNode& node = (*deployment_.graph)[index];
      if (const auto* source = std::get_if<SourceNode>(&node.body)) {
        sources_.push_back({index, postponements[index],
                            std::make_unique<SourceRunner>(*source, deployment_.context)});
      } else {
        chain_->AddNode(index, node, restored);
      }
    }
    for (auto& [node, outlets] : deployment_.outlets) chain_->SetOutlets(node, std::move(outlets));
  }

  StepResult Run() {
    ReadMail();
    const int64_t began = clock_.NowMillis();
    for (int64_t now = began; now >= began && now < began + kStepMillis && !done_;
         now = clock_.NowMillis()) {
      if (chain_->OutputFull()) return StepResult::Blocked();
      if (chain_->RunOne() || AdvanceCheckpoint() || chain_->WakeDue(now)) continue;
      if (PollInputs() || (trigger_ && GatesAligned())) continue;
      return Rest();
    }
    if (clock_.NowMillis() >= next_flush_millis_) {
      chain_->FlushOutput();
      Report();
    }
    return done_ ? StepResult::Done() : StepResult::Progress();
  }

  void ReadMail() {
    while (std::optional<TaskMessage> message = deployment_.mailbox->Receive()) {
      done_ |= std::holds_alternative<CancelTask>(*message);
      mail_.push_back(std::move(*message));
    }
    // What follows a trigger belongs to the time after its checkpoint.
    for (; !mail_.empty() && !trigger_; mail_.pop_front()) {
      if (auto* assignment = std::get_if<AssignSplit>(&mail_.front())) {
        RunnerOf(assignment->node).AddSplit(std::move(assignment->split));
      } else if (const auto* status = std::get_if<SourceStatus>(&mail_.front())) {
        RunnerOf(status->node).SetStatus(*status);
      } else if (const auto* trigger = std::get_if<TriggerCheckpoint>(&mail_.front())) {
        trigger_ = *trigger;
      }
    }
  }

  SourceRunner& RunnerOf(int node) {
    return *std::ranges::find(sources_, node, &SourceInput::node)->runner;
  }

  bool GatesAligned() const {
    return std::ranges::all_of(deployment_.gates,
                               [](const auto& input) { return input.gate->Aligned(); });
  }

  bool AdvanceCheckpoint() {
    if (!trigger_ || !GatesAligned()) return false;
    if (chain_->PrepareNext()) return true;
    const TriggerCheckpoint::Reason reason = trigger_->reason;
    AcknowledgeCheckpoint answer{
        chain_->Checkpoint(reason != TriggerCheckpoint::Reason::kEndOfInput)};
    for (const SourceInput& source : sources_)
      answer.nodes[source.node] = source.runner->Snapshot();
    deployment_.coordinator->Send(std::move(answer));
    for (const auto& input : deployment_.gates) input.gate->Release();
    trigger_.reset();
    done_ = reason != TriggerCheckpoint::Reason::kPeriodic;
    ReadMail();
    return true;
  }

  // Gates and sources take turns to go first, so that neither starves the other.
  bool PollInputs() {
    ++turn_;
    return turn_ % 2 == 0 ? PollGates() || PollSources() : PollSources() || PollGates();
  }

  bool PollGates() {
    const size_t count = deployment_.gates.size();
    for (size_t tried = 0; tried < count; ++tried) {
      const TaskDeployment::Gate& input = deployment_.gates[next_gate_++ % count];
      if (const std::optional<StreamElement> element = input.gate->Poll()) {
        chain_->Deliver(input.port, *element);
        return true;
      }
    }
    return false;
  }

  // Reads the source that has waited longest, of those that are least postponed.
  bool PollSources() {
    if (trigger_) return false;
    std::ranges::stable_sort(sources_, {}, &SourceInput::postponement);
    for (auto source = sources_.begin(); source != sources_.end(); ++source) {
      std::deque<StreamElement> elements;
      const bool worked = source->runner->Poll(elements);
      for (const StreamElement& element : elements) chain_->Emit(source->node, element);
      if (source->runner->TakeSplitRequest()) {
        deployment_.coordinator->Send(RequestSplit{source->node, deployment_.context.subtask});
      }
      if (!worked) continue;
      std::rotate(source, source + 1, sources_.end());
      return true;
    }
    return false;
  }

  StepResult Rest() {
    chain_->FlushOutput();
    int64_t until_millis = chain_->NextWakeMillis();
    if (clock_.NowMillis() >= next_flush_millis_) {
      Report();
    } else {
      until_millis = std::min(until_millis, next_flush_millis_);
    }
    bool drained = chain_->Drained();
    for (const SourceInput& source : sources_) {
      if (!trigger_) until_millis = std::min(until_millis, source.runner->NextPollMillis());
      drained &= source.runner->ended();
    }
    if (drained && !std::exchange(drained_, true)) deployment_.coordinator->Send(TaskDrained{});
    return StepResult::Blocked(until_millis);
  }

  void Report() {
    TaskProgress progress{deployment_.task};
    chain_->CountRows(progress);
    for (const SourceInput& source : sources_) {
      progress.rows_read += source.runner->rows_read();
      progress.watermark = std::min(progress.watermark, source.runner->watermark());
    }
    if (std::exchange(reported_, progress) != progress) deployment_.coordinator->Send(progress);
    next_flush_millis_ = clock_.NowMillis() + kFlushMillis;
  }

  TaskDeployment deployment_;
  const Clock& clock_;
  std::unique_ptr<Chain> chain_;
  std::vector<SourceInput> sources_;
  std::deque<TaskMessage> mail_;
  std::optional<TriggerCheckpoint> trigger_;
  TaskProgress reported_;
  int64_t next_flush_millis_ = kMinTime;
  size_t turn_ = 0;
  size_t next_gate_ = 0;
  bool drained_ = false;
  bool done_ = false;
};

}  // namespace

std::shared_ptr<Activity> MakeTask(TaskDeployment deployment) {
  return std::make_shared<Task>(std::move(deployment));
}

}  // namespace moulin
