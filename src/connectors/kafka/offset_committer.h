#pragma once

#include "connectors/kafka/cluster.h"

struct rd_kafka_queue_s;

namespace moulin::kafka {

// Commits a consumer group's offsets without waiting. Checkpoints hold the offsets that count, so
// a failure is only worth a notice.
class OffsetCommitter {
 public:
  // The client is of the group.
  OffsetCommitter(Client& client, std::string group);
  OffsetCommitter(const OffsetCommitter&) = delete;
  OffsetCommitter& operator=(const OffsetCommitter&) = delete;
  // Waits a few seconds for the last, since someone may go on from those offsets.
  ~OffsetCommitter();

  void Commit(Offsets offsets);
  // Takes in a reply, if there is one, and sends what waited for it.
  void Poll(int wait_millis = 0);

 private:
  void Complain(std::string_view reason);

  Client& client_;
  const std::string group_;
  rd_kafka_queue_s* replies_;
  // One request is under way at a time, so that an older one never lands last.
  bool is_sending_ = false;
  Offsets next_;
  bool is_failing_ = false;
};

}  // namespace moulin::kafka
