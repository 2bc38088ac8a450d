#include "connectors/kafka/cluster.h"

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <span>

#include "base/text.h"

namespace moulin::kafka {
namespace {

using Metadata = std::unique_ptr<const rd_kafka_metadata_t, void (*)(const rd_kafka_metadata_t*)>;

// Of one topic, or of all if it is null.
int FetchMetadata(Client& client, rd_kafka_topic_t* topic, int timeout_millis, Metadata& metadata) {
  const rd_kafka_metadata_t* fetched = nullptr;
  const int code =
      rd_kafka_metadata(client.handle(), topic == nullptr ? 1 : 0, topic, &fetched, timeout_millis);
  metadata.reset(code == 0 ? fetched : nullptr);
  return code;
}

// `request` replaces the offset of each partition in the list. Negative answers are left out.
Offsets AskOffsets(Client& client, std::string_view what,
                   const std::vector<TopicPartition>& partitions, int64_t question,
                   decltype(rd_kafka_committed) request) {
  Offsets questions;
  for (const TopicPartition& partition : partitions) questions[partition] = question;
  Offsets answers;
  if (partitions.empty()) return answers;
  client.Ask(fmt::format("{} of the topic '{}'", what, partitions[0].topic),
             [&](int timeout) -> int {
               const OffsetList list = ToOffsetList(questions);
               if (const int code = request(client.handle(), list.get(), timeout)) return code;
               for (const rd_kafka_topic_partition_t& answer : std::span(list->elems, list->cnt)) {
                 if (answer.err != RD_KAFKA_RESP_ERR_NO_ERROR) return answer.err;
                 if (answer.offset >= 0) answers[{answer.topic, answer.partition}] = answer.offset;
               }
               // Every partition has a first and a last offset.
               const bool needs_all =
                   question == RD_KAFKA_OFFSET_BEGINNING || question == RD_KAFKA_OFFSET_END;
               return needs_all && answers.size() < questions.size()
                          ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                          : 0;
             });
  return answers;
}

}  // namespace

std::string TopicPartition::ToString() const {
  return fmt::format("topic '{}', partition {}", topic, partition);
}

OffsetList ToOffsetList(const Offsets& offsets) {
  OffsetList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())),
                  rd_kafka_topic_partition_list_destroy);
  for (const auto& [place, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), place.topic.c_str(), place.partition)->offset =
        offset;
  return list;
}

int CountPartitions(Client& client, const std::string& topic) {
  // A topic that was just made takes a moment to be known to every broker.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  Metadata metadata(nullptr, rd_kafka_metadata_destroy);
  int misses = 0;
  bool is_missing = false;
  client.Ask(fmt::format("look up the topic '{}'", topic), [&](int timeout_millis) -> int {
    if (const int code = FetchMetadata(client, client.Topic(topic), timeout_millis, metadata))
      return code;
    if (metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    const int code = metadata->topics[0].err;
    is_missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && ++misses > 10 &&
                 std::chrono::steady_clock::now() > deadline;
    return is_missing ? 0 : code;
  });
  if (!is_missing) return metadata->topics[0].partition_cnt;
  std::vector<std::string> known;
  for (const auto& [name, partitions] : ListTopics(client)) known.push_back(name);
  throw UserError("Kafka at {} has no topic '{}'.{}", client.servers(), topic,
                  DidYouMean(topic, known));
}

std::map<std::string, int> ListTopics(Client& client) {
  Metadata metadata(nullptr, rd_kafka_metadata_destroy);
  client.Ask("list the topics", [&](int timeout_millis) {
    return FetchMetadata(client, nullptr, timeout_millis, metadata);
  });
  std::map<std::string, int> topics;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt))
    topics[topic.topic] = topic.partition_cnt;
  for (const char* own : {"__consumer_offsets", "__share_group_state", "__transaction_state"})
    topics.erase(own);
  return topics;
}

std::string ClusterId(Client& client) {
  char* given = rd_kafka_clusterid(client.handle(), /*timeout_ms=*/1000);
  std::string id = given != nullptr ? given : "";
  rd_kafka_mem_free(client.handle(), given);
  return id;
}

Offsets FirstOffsets(Client& client, const std::vector<TopicPartition>& partitions) {
  return AskOffsets(client, "find the start", partitions, RD_KAFKA_OFFSET_BEGINNING,
                    rd_kafka_offsets_for_times);
}

Offsets EndOffsets(Client& client, const std::vector<TopicPartition>& partitions) {
  return AskOffsets(client, "find the end", partitions, RD_KAFKA_OFFSET_END,
                    rd_kafka_offsets_for_times);
}

// The ends are found first, so that a message that comes between the two requests is not missed.
Offsets OffsetsAt(Client& client, const std::vector<TopicPartition>& partitions, int64_t millis) {
  Offsets ends = EndOffsets(client, partitions);
  Offsets found =
      AskOffsets(client, "search the times", partitions, millis, rd_kafka_offsets_for_times);
  found.merge(ends);
  return found;
}

Offsets GroupOffsets(Client& client, const std::vector<TopicPartition>& partitions) {
  return AskOffsets(client, "fetch the group's offsets", partitions, RD_KAFKA_OFFSET_INVALID,
                    rd_kafka_committed);
}

}  // namespace moulin::kafka
