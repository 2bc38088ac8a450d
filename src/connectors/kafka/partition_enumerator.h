#pragma once

#include <memory>

#include "connectors/kafka/scan_range.h"

namespace moulin::kafka {

// Finds the table's partitions, deals them out evenly, and commits their offsets to its group. It
// asks the cluster at once, so that a mistake in the table shows before the job starts.
std::unique_ptr<SplitEnumerator> MakePartitionEnumerator(const KafkaTable& table,
                                                         const ScanRange& range,
                                                         const SubtaskContext& context,
                                                         const std::optional<std::string>& state);

}  // namespace moulin::kafka
