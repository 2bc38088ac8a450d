#pragma once

#include <memory>

#include "connectors/kafka/kafka_table.h"

namespace moulin::kafka {

// Reads its partitions in turn, giving `columns` of whatever librdkafka has fetched so far.
std::unique_ptr<SourceReader> MakePartitionReader(const KafkaTable& table, const Schema& columns,
                                                  const SubtaskContext& context);

}  // namespace moulin::kafka
