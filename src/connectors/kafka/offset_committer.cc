#include "connectors/kafka/offset_committer.h"

#include <librdkafka/rdkafka.h>

#include "base/log.h"

namespace moulin::kafka {
namespace {

constexpr int kLastWaitMillis = 5000;

rd_kafka_resp_err_t FirstErrorOf(rd_kafka_event_t* reply) {
  const rd_kafka_topic_partition_list_t* list = rd_kafka_event_topic_partition_list(reply);
  for (int i = 0; list != nullptr && i < list->cnt; ++i) {
    if (list->elems[i].err != RD_KAFKA_RESP_ERR_NO_ERROR) return list->elems[i].err;
  }
  return rd_kafka_event_error(reply);
}

}  // namespace

OffsetCommitter::OffsetCommitter(Client& client, std::string group)
    : client_(client), group_(std::move(group)), replies_(rd_kafka_queue_new(client.handle())) {}

OffsetCommitter::~OffsetCommitter() {
  is_failing_ = false;
  if (!next_.empty()) Poll(kLastWaitMillis);
  if (is_sending_) Poll(kLastWaitMillis);
  if (is_sending_) Complain("Kafka does not answer");
  rd_kafka_queue_destroy(replies_);
}

void OffsetCommitter::Commit(Offsets offsets) {
  next_ = std::move(offsets);
  Poll();
}

void OffsetCommitter::Poll(int wait_millis) {
  if (is_sending_) {
    rd_kafka_event_t* reply = rd_kafka_queue_poll(replies_, wait_millis);
    if (reply == nullptr) return;
    const rd_kafka_resp_err_t code = FirstErrorOf(reply);
    rd_kafka_event_destroy(reply);
    is_sending_ = false;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      is_failing_ = false;
    } else {
      Complain(code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ? "other consumers are using the group"
                                                           : rd_kafka_err2str(code));
    }
  }
  if (next_.empty()) return;
  const OffsetList list = ToOffsetList(std::exchange(next_, {}));
  const rd_kafka_resp_err_t code =
      rd_kafka_commit_queue(client_.handle(), list.get(), replies_, nullptr, nullptr);
  is_sending_ = code == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (!is_sending_) Complain(rd_kafka_err2str(code));
}

void OffsetCommitter::Complain(std::string_view reason) {
  if (std::exchange(is_failing_, true)) return;
  Notice(fmt::format("The offsets of the Kafka group '{}' are behind the job's checkpoint: {}.",
                     group_, reason));
}

}  // namespace moulin::kafka
