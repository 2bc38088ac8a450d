#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/task.h"
#include "state/partitioned_batches.h"

namespace moulin {

// What has been sent to each blocking exchange, named by the node and input that read it: one
// output for each sender.
using Shuffles =
    std::map<std::pair<int, int>, std::vector<std::shared_ptr<const PartitionedBatches>>>;

// Makes a region's tasks, joins them by exchanges, and deals out the restored keyed state. They
// read from `shuffles`, and their own outputs there start afresh.
std::vector<TaskDeployment> DeployRegion(const JobContext& job, int region,
                                         const Checkpoint& restored, Shuffles& shuffles);

}  // namespace moulin
