#include "runtime/deployment.h"

#include <span>

#include "state/key_group.h"

namespace moulin {
namespace {

using Tasks = std::span<TaskDeployment>;

void DealState(int node, NodeSnapshot* restored, Tasks tasks) {
  for (TaskDeployment& task : tasks)
    task.nodes[node].watermark = restored != nullptr ? restored->watermark : kMinTime;
  if (restored == nullptr) return;
  for (auto& [group, bytes] : restored->key_groups) {
    tasks[OwnerOf(group, static_cast<int>(tasks.size()))].nodes[node].key_groups[group] =
        std::move(bytes);
  }
}

// Every sender has a channel to every receiver, since all need the barriers and watermarks.
void ConnectByExchange(const Edge& edge, Outlets::Port port, Tasks senders, Tasks receivers,
                       Executor& executor) {
  std::vector<Executor::Id> sender_ids;
  for (const TaskDeployment& sender : senders) sender_ids.push_back(sender.mailbox->owner());
  for (TaskDeployment& receiver : receivers) {
    receiver.gates.push_back(
        {std::make_shared<InputGate>(executor, receiver.context.environment.memory,
                                     receiver.mailbox->owner(), sender_ids),
         port});
  }
  for (TaskDeployment& sender : senders) {
    std::vector<std::unique_ptr<Channel>> channels;
    for (TaskDeployment& receiver : receivers) {
      channels.push_back(receiver.gates.back().gate->OpenChannel(sender.context.subtask));
    }
    sender.outlets[edge.from].writers.emplace_back(
        std::move(channels), edge.keys, sender.context.subtask, sender.context.batch_rows);
  }
}

}  // namespace

std::vector<TaskDeployment> PlanDeployment(
    const std::shared_ptr<const JobGraph>& graph, const SubtaskContext& context,
    Checkpoint restored, Executor& executor,
    const std::shared_ptr<Mailbox<CoordinatorMessage>>& coordinator) {
  const std::vector<int> chains = FindChains(*graph);
  std::vector<TaskDeployment> tasks;
  std::vector<size_t> first_task(graph->size());
  const auto tasks_of = [&](int node) {
    return Tasks(tasks).subspan(first_task[chains[node]], (*graph)[node].parallelism);
  };
  for (int index = 0; index < std::ssize(*graph); ++index) {
    if (chains[index] != index) continue;
    first_task[index] = tasks.size();
    const int parallelism = (*graph)[index].parallelism;
    for (int subtask = 0; subtask < parallelism; ++subtask) {
      tasks.push_back({.task = static_cast<int>(tasks.size()),
                       .context = {context.environment, subtask, parallelism, context.batch_rows},
                       .graph = graph,
                       .mailbox = std::make_shared<Mailbox<TaskMessage>>(executor),
                       .coordinator = coordinator});
    }
  }
  for (int index = 0; index < std::ssize(*graph); ++index) {
    const JobNode& node = (*graph)[index];
    const auto found = restored.nodes.find(node.uid);
    DealState(index, found == restored.nodes.end() ? nullptr : &found->second, tasks_of(index));
    for (int input = 0; input < std::ssize(node.inputs); ++input) {
      const Edge& edge = node.inputs[input];
      if (chains[edge.from] != chains[index]) {
        ConnectByExchange(edge, {index, input}, tasks_of(edge.from), tasks_of(index), executor);
        continue;
      }
      for (TaskDeployment& task : tasks_of(index))
        task.outlets[edge.from].ports.push_back({index, input});
    }
  }
  return tasks;
}

}  // namespace moulin
