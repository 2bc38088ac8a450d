#pragma once

#include <memory>

#include "connectors/kafka/kafka_table.h"

namespace moulin::kafka {

OptionSpecs KafkaSinkOptions(bool is_upsert);
std::shared_ptr<const Sink> MakeKafkaSink(KafkaTable table, const WriteRequest& request);

}  // namespace moulin::kafka
