#pragma once

// Questions to a cluster. Each blocks, and retries as Client::Ask does.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/kafka/client.h"

struct rd_kafka_topic_partition_list_s;

namespace moulin::kafka {

struct TopicPartition {
  std::string topic;
  int partition = 0;

  // As messages name it.
  std::string ToString() const;
  auto operator<=>(const TopicPartition&) const = default;
};

using Offsets = std::map<TopicPartition, int64_t>;

using OffsetList =
    std::unique_ptr<rd_kafka_topic_partition_list_s, void (*)(rd_kafka_topic_partition_list_s*)>;
OffsetList ToOffsetList(const Offsets& offsets);

// A missing topic is the user's mistake. A producer has the broker make it, if the broker will.
int CountPartitions(Client& client, const std::string& topic);
// The count of partitions of every topic but Kafka's own.
std::map<std::string, int> ListTopics(Client& client);
std::string ClusterId(Client& client);

// The first offset that each partition still has, and the one after its last.
Offsets FirstOffsets(Client& client, const std::vector<TopicPartition>& partitions);
Offsets EndOffsets(Client& client, const std::vector<TopicPartition>& partitions);
// That of the first message at or after the time, or else the end.
Offsets OffsetsAt(Client& client, const std::vector<TopicPartition>& partitions, int64_t millis);
// Those that the client's group has committed, which may be only some.
Offsets GroupOffsets(Client& client, const std::vector<TopicPartition>& partitions);

}  // namespace moulin::kafka
