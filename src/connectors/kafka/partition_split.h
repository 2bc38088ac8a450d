#pragma once

#include <cstdint>
#include <limits>

#include "connectors/kafka/cluster.h"
#include "runtime/source.h"

namespace moulin::kafka {

struct PartitionSplit {
  static constexpr int64_t kNoStop = std::numeric_limits<int64_t>::max();

  static PartitionSplit Decode(const Split& split);
  Split Encode() const;

  TopicPartition place;
  int64_t offset = 0;  // of the next message
  int64_t stop = kNoStop;
  // How many partitions the source has, by which a reader judges its share.
  int64_t peers = 1;
};

}  // namespace moulin::kafka
