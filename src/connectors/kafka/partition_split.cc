#include "connectors/kafka/partition_split.h"

#include "base/bytes.h"

namespace moulin::kafka {
namespace {

constexpr std::string_view kFormat = "kafka-split";
constexpr int kVersion = 1;

}  // namespace

PartitionSplit PartitionSplit::Decode(const Split& split) {
  ByteReader in(Unseal(kFormat, kVersion, split.state, split.id).payload);
  PartitionSplit decoded;
  decoded.place.topic = in.Bytes();
  decoded.place.partition = static_cast<int>(in.Int());
  decoded.offset = in.Int();
  decoded.stop = in.Int();
  decoded.peers = in.Int();
  return decoded;
}

Split PartitionSplit::Encode() const {
  ByteWriter out;
  out.Bytes(place.topic).Int(place.partition).Int(offset).Int(stop).Int(peers);
  return {fmt::format("{}-{}", place.topic, place.partition), Seal(kFormat, kVersion, out.view())};
}

}  // namespace moulin::kafka
