#include "runtime/deployment.h"

#include <algorithm>

#include "runtime/blocking_exchange.h"
#include "runtime/memory_exchange.h"

namespace moulin {
namespace {

using Tasks = std::vector<TaskDeployment*>;
using Channels = std::vector<std::unique_ptr<Channel>>;

class Deployer {
 public:
  Deployer(const JobContext& job, Shuffles& shuffles) : job_(job), shuffles_(shuffles) {}

  std::vector<TaskDeployment> Deploy(int region, const Checkpoint& restored) && {
    for (const int task : job_.topology.regions()[region].tasks) {
      tasks_.push_back({.task = task,
                        .subtask = job_.topology.tasks()[task].subtask,
                        .state_folder = restored.state_folder,
                        .mailbox = std::make_shared<Mailbox<TaskMessage>>(job_.executor)});
    }
    for (int node = 0; node < std::ssize(job_.graph); ++node) {
      DealState(node, restored);
      for (int input = 0; input < std::ssize(job_.graph[node].inputs); ++input)
        Connect(job_.graph[node].inputs[input], {node, input});
    }
    return std::move(tasks_);
  }

 private:
  // Those in this region.
  Tasks TasksOf(int node) {
    Tasks tasks;
    for (TaskDeployment& task : tasks_) {
      if (job_.topology.tasks()[task.task].chain == job_.topology.ChainOf(node))
        tasks.push_back(&task);
    }
    return tasks;
  }

  void DealState(int node, const Checkpoint& restored) {
    const auto found = restored.nodes.find(job_.graph[node].uid);
    for (TaskDeployment* task : TasksOf(node)) {
      NodeSnapshot& share = task->nodes[node] = {.watermark = kMinTime};
      if (found == restored.nodes.end()) continue;
      share.watermark = found->second.watermark;
      const auto owned = KeyGroupRange::Of(task->subtask, job_.graph[node].parallelism);
      std::ranges::copy_if(
          found->second.state, std::back_inserter(share.state),
          [&](const StateSnapshot& part) { return owned.Overlaps(part.key_groups); });
    }
  }

  void Connect(const Edge& edge, Outlets::Port port) {
    if (job_.topology.ChainOf(edge.from) == job_.topology.ChainOf(port.node)) {
      for (TaskDeployment* task : TasksOf(port.node)) {
        Outlets& outlets = task->outlets[edge.from];
        (edge.of_rejected ? outlets.ports_of_rejected : outlets.ports).push_back(port);
      }
      return;
    }
    MOULIN_CHECK(!edge.of_rejected);
    if (job_.topology.IsBlocking(edge, port.node)) {
      ConnectByShuffle(edge, port);
    } else {
      ConnectInMemory(edge, port);
    }
  }

  void AddWriter(TaskDeployment& sender, const Edge& edge, Channels channels) const {
    sender.outlets[edge.from].writers.push_back(std::make_unique<ExchangeWriter>(
        std::move(channels), edge.keys, job_.ContextOf(edge.from, sender.subtask)));
  }

  void ConnectByShuffle(const Edge& edge, Outlets::Port port) {
    const int receivers = job_.graph[port.node].parallelism;
    for (TaskDeployment* sender : TasksOf(edge.from)) {
      const auto output = std::make_shared<PartitionedBatches>(*job_.spill, receivers);
      auto& outputs = shuffles_[{port.node, port.input}];
      outputs.resize(job_.graph[edge.from].parallelism);
      outputs[sender->subtask] = output;
      Channels channels(receivers);
      for (int i = 0; i < receivers; ++i) channels[i] = MakeBlockingChannel(output, i);
      AddWriter(*sender, edge, std::move(channels));
    }
    for (TaskDeployment* receiver : TasksOf(port.node)) {
      receiver->gates.push_back({MakeBlockingGate(shuffles_.at({port.node, port.input}),
                                                  job_.ContextOf(port.node, receiver->subtask)),
                                 port});
    }
  }

  // Otherwise all of the node's subtasks hear the same watermarks, through exchanges.
  bool ReadsSourceOfItsOwn(int node) const {
    const std::vector<Edge>& inputs = job_.graph[node].inputs;
    return inputs.empty() || std::ranges::any_of(inputs, [&](const Edge& edge) {
             return job_.topology.ChainOf(edge.from) == job_.topology.ChainOf(node) &&
                    ReadsSourceOfItsOwn(edge.from);
           });
  }

  // Every sender has a channel to every receiver, since all need the barriers and watermarks.
  void ConnectInMemory(const Edge& edge, Outlets::Port port) {
    constexpr int64_t kMostGateBytes = 4 << 20;
    MemoryBudget& memory = job_.environment.memory;
    const int64_t gate_bytes =
        std::min(kMostGateBytes, memory.limit_bytes() / 16 / std::ssize(tasks_));
    const Tasks senders = TasksOf(edge.from);
    std::vector<Executor::Id> sender_ids;
    for (const TaskDeployment* sender : senders) sender_ids.push_back(sender->mailbox->owner());
    std::vector<Channels> channels(senders.size());
    for (TaskDeployment* receiver : TasksOf(port.node)) {
      const auto gate = std::make_shared<MemoryGate>(job_.executor, memory, gate_bytes,
                                                     receiver->mailbox->owner(), sender_ids,
                                                     !ReadsSourceOfItsOwn(edge.from));
      for (size_t i = 0; i < senders.size(); ++i) channels[i].push_back(gate->OpenChannel(i));
      receiver->gates.push_back({gate, port});
      receiver->has_pipelined_input = true;
    }
    for (size_t i = 0; i < senders.size(); ++i)
      AddWriter(*senders[i], edge, std::move(channels[i]));
  }

  const JobContext& job_;
  Shuffles& shuffles_;
  std::vector<TaskDeployment> tasks_;
};

}  // namespace

std::vector<TaskDeployment> DeployRegion(const JobContext& job, int region,
                                         const Checkpoint& restored, Shuffles& shuffles) {
  return Deployer(job, shuffles).Deploy(region, restored);
}

}  // namespace moulin
