#pragma once

#include <memory>
#include <vector>

#include "runtime/task.h"

namespace moulin {

// Cuts a graph into tasks, joins them by exchanges, and deals out the restored keyed state.
// `context` gives what all tasks have in common.
std::vector<TaskDeployment> PlanDeployment(
    const std::shared_ptr<const JobGraph>& graph, const SubtaskContext& context,
    Checkpoint restored, Executor& executor,
    const std::shared_ptr<Mailbox<CoordinatorMessage>>& coordinator);

}  // namespace moulin
