#pragma once

#include <memory>

#include "runtime/job_graph.h"

namespace moulin {

// Makes a node's operator, with its state joined to the disk.
//
// In batch mode, a keyed operator is also kept within memory. Once its state is large, the rows of
// further keys are set aside, sorted by the key's hash. At the end of the input they go through new
// operators a range of hashes at a time, so only those keys' state is live.
std::unique_ptr<Operator> HostOperator(const OperatorNode& node, OperatorContext& context);

}  // namespace moulin
