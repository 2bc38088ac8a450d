#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/chain.h"
#include "runtime/exchange.h"
#include "runtime/executor.h"
#include "runtime/job_graph.h"
#include "runtime/mailbox.h"
#include "runtime/messages.h"

namespace moulin {

// All that one task starts from: one subtask of each node in a chain.
struct TaskDeployment {
  struct Gate {
    std::shared_ptr<InputGate> gate;
    Outlets::Port port;
  };

  int task;
  SubtaskContext context;
  std::shared_ptr<const JobGraph> graph;
  // The chain's nodes, each with this subtask's share of the restored state.
  std::map<int, NodeSnapshot> nodes;
  std::map<int, Outlets> outlets;
  std::vector<Gate> gates;
  std::shared_ptr<Mailbox<TaskMessage>> mailbox;
  std::shared_ptr<Mailbox<CoordinatorMessage>> coordinator;
};

std::shared_ptr<Activity> MakeTask(TaskDeployment deployment);

}  // namespace moulin
