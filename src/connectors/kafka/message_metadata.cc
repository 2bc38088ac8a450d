#include "connectors/kafka/message_metadata.h"

#include <librdkafka/rdkafka.h>

#include "data/column_builder.h"
#include "formats/cdc/envelope_metadata.h"
#include "formats/text/bad_text.h"

namespace moulin::kafka {
namespace {

// A map has one entry for a name that comes several times: the last.
void AppendHeaders(const rd_kafka_message_t& message, bool as_map, ColumnBuilder& out) {
  rd_kafka_headers_t* headers = nullptr;
  const size_t count =
      rd_kafka_message_headers(&message, &headers) == 0 ? rd_kafka_header_cnt(headers) : 0;
  const auto name_at = [&](size_t index, const void** value, size_t* size) {
    const char* name = nullptr;
    rd_kafka_header_get_all(headers, index, &name, value, size);
    return std::string_view(name);
  };
  for (size_t i = 0; i < count; ++i) {
    const void* value = nullptr;
    size_t size = 0;
    const std::string_view name = name_at(i, &value, &size);
    bool is_replaced = false;
    for (size_t later = i + 1; as_map && later < count && !is_replaced; ++later)
      is_replaced = name_at(later, &value, &size) == name;
    if (is_replaced) continue;
    name_at(i, &value, &size);
    if (FindInvalidUtf8(name) != nullptr)
      throw DataError("The name of a header at offset {} is not valid UTF-8.", message.offset);
    ColumnBuilder& entries = out.items();
    entries.field(0).AppendBytes(name);
    if (value == nullptr) {
      entries.field(1).AppendNull();
    } else {
      entries.field(1).AppendBytes({static_cast<const char*>(value), size});
    }
    entries.EndStruct();
  }
  out.EndList();
}

void AppendLeaderEpoch(const rd_kafka_message_t& message, ColumnBuilder& out) {
  const int32_t epoch = rd_kafka_message_leader_epoch(&message);
  return epoch < 0 ? out.AppendNull() : out.Append(epoch);
}

void AppendTimestampType(const rd_kafka_message_t& message, ColumnBuilder& out) {
  rd_kafka_timestamp_type_t type = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
  rd_kafka_message_timestamp(&message, &type);
  out.AppendBytes(type == RD_KAFKA_TIMESTAMP_CREATE_TIME       ? "CreateTime"
                  : type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME ? "LogAppendTime"
                                                               : "NoTimestampType");
}

template <typename Append>
Column Build(const Type& type, Messages messages, Append append) {
  ColumnBuilder out(type);
  for (const rd_kafka_message_t* message : messages) append(*message, out);
  return out.Finish();
}

}  // namespace

Schema ReadableMetadata(bool with_formats) {
  const Type header = Type::Row({{"key", Type::String()}, {"value", Type::Bytes()}});
  Schema keys = {{"topic", Type::String().NotNull()},
                 {"partition", Type::Int().NotNull()},
                 {"headers", Type::Map(Type::String(), Type::Bytes()).NotNull()},
                 {"header-list", Type::Array(header).NotNull()},
                 {"leader-epoch", Type::Int()},
                 {"offset", Type::BigInt().NotNull()},
                 {"timestamp", Type::TimestampLtz(3).NotNull()},
                 {"timestamp-type", Type::String().NotNull()}};
  for (const Field& key : with_formats ? EnvelopeMetadata() : Schema{})
    keys.push_back({std::string(kValuePrefix) + key.name, key.type});
  return keys;
}

Column ReadMetadata(std::string_view key, const Type& type, Messages messages) {
  const auto build = [&](auto append) { return Build(type, messages, append); };
  if (key == "topic")
    return build(
        [](auto& message, auto& out) { out.AppendBytes(rd_kafka_topic_name(message.rkt)); });
  if (key == "partition")
    return build([](auto& message, auto& out) { out.Append(message.partition); });
  if (key == "offset") return build([](auto& message, auto& out) { out.Append(message.offset); });
  if (key == "timestamp")
    return build([](auto& message, auto& out) {
      out.Append(rd_kafka_message_timestamp(&message, nullptr));
    });
  if (key == "timestamp-type") return build(AppendTimestampType);
  if (key == "leader-epoch") return build(AppendLeaderEpoch);
  return build([as_map = key == "headers"](auto& message, auto& out) {
    AppendHeaders(message, as_map, out);
  });
}

}  // namespace moulin::kafka
