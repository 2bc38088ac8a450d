#pragma once

#include <set>
#include <string>

#include "base/storage.h"
#include "connectors/kafka/cluster.h"

namespace moulin::kafka {

// The next offset of each partition of these topics that Flink's Kafka source held in a savepoint.
// One that it had yet to read may be negative: -2 stands for the first, and -3 for the group's.
Offsets ReadFlinkOffsets(Storage& storage, const std::string& savepoint,
                         const std::set<std::string>& topics);

}  // namespace moulin::kafka
