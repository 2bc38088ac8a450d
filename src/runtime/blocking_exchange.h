#pragma once

// A batch job's shuffle. Each sender keeps its rows by receiver, and the receivers start once all
// senders have finished. A receiver that fails reads them again.

#include <memory>
#include <vector>

#include "runtime/exchange.h"
#include "state/partitioned_batches.h"

namespace moulin {

std::unique_ptr<Channel> MakeBlockingChannel(std::shared_ptr<PartitionedBatches> output,
                                             int receiver);

std::shared_ptr<InputGate> MakeBlockingGate(
    std::vector<std::shared_ptr<const PartitionedBatches>> outputs, const SubtaskContext& receiver);

}  // namespace moulin
