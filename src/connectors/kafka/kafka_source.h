#pragma once

#include <memory>

#include "connectors/kafka/kafka_table.h"

namespace moulin::kafka {

std::shared_ptr<const Source> MakeKafkaSource(KafkaTable table, const ScanRequest& request);

}  // namespace moulin::kafka
