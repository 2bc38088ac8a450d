#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "connectors/kafka/kafka_table.h"
#include "connectors/kafka/outgoing_message.h"
#include "expr/cast.h"

namespace moulin::kafka {

// Turns a sink's rows into messages, one each.
class MessageEncoder {
 public:
  // `lane` is that of every message. What the table can't write is the user's mistake.
  MessageEncoder(const KafkaTable& table, int64_t lane);

  // Appends an OutgoingMessage for each row, but for those that go to the context's `rejected`.
  void Encode(const Batch& batch, const SubtaskContext& context, ByteWriter& out);

 private:
  class Part {
   public:
    Part(const MessagePart& part, const Schema& written);
    Part(const Part&) = delete;
    Part& operator=(const Part&) = delete;

    // With `skips_retractions` those rows have no bytes.
    void Encode(const Batch& batch, bool skips_retractions);
    OutgoingMessage::MaybeBytes At(int row) const;

   private:
    const Format& format_;
    std::vector<int> positions_;
    std::unique_ptr<RecordEncoder> encoder_;
    std::string bytes_;
    std::vector<size_t> ends_;
    RowList records_;  // for each row, or -1
  };
  struct Metadata {
    int position;
    Converter convert;
  };

  void AddMetadata(const TableColumn& column, int position);
  std::optional<Column> MetadataOf(const char* key, const Batch& batch) const;
  std::string_view TopicAt(const std::optional<Column>& topics, int row);
  void Check(const OutgoingMessage& message) const;
  void EncodeAll(const Batch& batch, int64_t now_millis);

  const KafkaTable& table_;
  const int64_t lane_;
  const int64_t most_bytes_;
  std::optional<Part> key_;
  Part value_;
  std::map<std::string, Metadata, std::less<>> metadata_;  // by key
  std::set<std::string, std::less<>> allowed_topics_;
  ByteWriter encoded_;
};

}  // namespace moulin::kafka
