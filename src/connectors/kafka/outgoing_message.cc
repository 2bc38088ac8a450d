#include "connectors/kafka/outgoing_message.h"

namespace moulin::kafka {
namespace {

using MaybeBytes = OutgoingMessage::MaybeBytes;

void Write(const MaybeBytes& bytes, ByteWriter& out) {
  out.Int(bytes ? std::ssize(*bytes) : -1);
  if (bytes) out.Raw(*bytes);
}

MaybeBytes Read(ByteReader& in) {
  const int64_t size = in.Int();
  return size < 0 ? std::nullopt : MaybeBytes(in.Raw(size));
}

}  // namespace

void OutgoingMessage::WriteTo(ByteWriter& out) const {
  out.Bytes(topic).Int(lane).Int(timestamp_millis);
  Write(key, out);
  Write(value, out);
  out.Int(std::ssize(headers));
  for (const Header& header : headers) Write(header.value, out.Bytes(header.name));
}

void OutgoingMessage::ReadFrom(ByteReader& in) {
  topic = in.Bytes();
  lane = in.Int();
  timestamp_millis = in.Int();
  key = Read(in);
  value = Read(in);
  headers.clear();
  for (int64_t count = in.Int(); count > 0; --count) headers.push_back({in.Bytes(), Read(in)});
}

// With the most that Kafka's framing adds to a batch of this one.
int64_t OutgoingMessage::CountBytes() const {
  constexpr size_t kFramingBytes = 100;
  constexpr size_t kHeaderFramingBytes = 10;
  size_t bytes = kFramingBytes + key.value_or("").size() + value.value_or("").size();
  for (const Header& header : headers)
    bytes += kHeaderFramingBytes + header.name.size() + header.value.value_or("").size();
  return static_cast<int64_t>(bytes);
}

}  // namespace moulin::kafka
