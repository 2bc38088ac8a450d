#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/kafka/kafka_table.h"

namespace moulin::kafka {

// Its committables are StagedMessages. Without a `prefix` for its transactional id it is given
// none, and only finishes what `state` left pending. It asks the cluster at once, so that a mistake
// in the table shows before the job starts.
std::unique_ptr<Committer> MakeTransactionCommitter(const KafkaTable& table,
                                                    const std::string& prefix,
                                                    const SubtaskContext& context,
                                                    const std::optional<std::string>& state);

}  // namespace moulin::kafka
