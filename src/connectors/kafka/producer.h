#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "connectors/kafka/cluster.h"
#include "connectors/kafka/outgoing_message.h"

struct rd_kafka_error_s;

namespace moulin::kafka {

int64_t MostMessageBytes(const ClientSettings& settings);

// Sends messages in order, placing keys as the Java client does. Its calls block, and after an
// error it is of no further use.
class Producer {
 public:
  // With a transactional id, this ends what an earlier producer of that id had begun, one way or
  // the other, and shuts that producer out.
  explicit Producer(const ClientSettings& settings, const std::string& transactional_id = "");

  // Refuses a topic that the broker neither has nor makes.
  void Open(std::string_view topic) { Find(topic); }
  // Queues a run of OutgoingMessages, waiting while the queue is full.
  void Send(std::string_view messages);
  // Waits until all have been acknowledged.
  void Flush();

  // Commits what `send` sends, together with the offsets of `group` that it gives. It should go on
  // only while `has_time` holds.
  using HasTime = std::function<bool()>;
  void Transact(const std::string& group, const std::function<Offsets(const HasTime&)>& send);

 private:
  struct Topic {
    rd_kafka_topic_s* handle;
    int partitions;
  };

  const Topic& Find(std::string_view topic);
  // False if the queue is full.
  bool TryProduce(const OutgoingMessage& message);
  // Repeats a step of a transaction while librdkafka says that it may be repeated.
  void Step(std::string_view what,
            const std::function<rd_kafka_error_s*(int timeout_millis)>& call);

  const std::string transactional_id_;
  const int64_t transaction_millis_;
  Client client_;
  std::map<std::string, Topic, std::less<>> topics_;
};

}  // namespace moulin::kafka
