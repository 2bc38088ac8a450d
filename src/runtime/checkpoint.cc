#include "runtime/checkpoint.h"

#include <algorithm>
#include <iterator>

#include "base/bytes.h"
#include "base/error.h"

namespace moulin {
namespace {

constexpr std::string_view kFormat = "Moulin checkpoint";
constexpr int kVersion = 1;
constexpr std::string_view kFlinkMagic = "\x49\x60\x67\x2D";

void WriteNode(const NodeSnapshot& node, ByteWriter& out) {
  out.Int(node.watermark).Int(std::ssize(node.splits));
  for (const Split& split : node.splits) out.Bytes(split.id).Bytes(split.state);
  out.Int(std::ssize(node.state));
  for (const StateSnapshot& part : node.state) part.WriteTo(out);
  out.Int(node.coordinator_state ? 1 : 0);
  if (node.coordinator_state) out.Bytes(*node.coordinator_state);
}

NodeSnapshot ReadNode(ByteReader& in) {
  NodeSnapshot node{.watermark = in.Int()};
  for (int64_t left = in.Int(); left > 0; --left)
    node.splits.push_back({std::string(in.Bytes()), std::string(in.Bytes())});
  for (int64_t left = in.Int(); left > 0; --left) node.state.push_back(StateSnapshot::ReadFrom(in));
  if (in.Int() != 0) node.coordinator_state = in.Bytes();
  return node;
}

}  // namespace

void NodeSnapshot::Merge(NodeSnapshot other) {
  watermark = std::min(watermark, other.watermark);
  std::ranges::move(other.splits, std::back_inserter(splits));
  std::ranges::move(other.state, std::back_inserter(state));
  std::ranges::move(other.committables, std::back_inserter(committables));
}

int64_t NodeSnapshot::CountKeys() const {
  int64_t keys = 0;
  for (const StateSnapshot& part : state) keys += part.keys;
  return keys;
}

std::vector<StateFile> Checkpoint::StateFiles() const {
  std::vector<StateFile> files;
  for (const auto& [uid, node] : nodes) {
    for (const StateSnapshot& part : node.state)
      files.insert(files.end(), part.files.begin(), part.files.end());
  }
  return files;
}

std::string EncodeCheckpoint(const Checkpoint& checkpoint) {
  ByteWriter out;
  out.Int(checkpoint.id).Int(checkpoint.finished ? 1 : 0);
  out.Int(checkpoint.taken_millis).Int(checkpoint.pause_millis).Int(checkpoint.new_state_bytes);
  out.Bytes(checkpoint.plan).Bytes(checkpoint.origin);
  out.Bytes(checkpoint.began_from.path).Int(static_cast<int64_t>(checkpoint.began_from.digest));
  for (const auto& [uid, node] : checkpoint.nodes) WriteNode(node, out.Bytes(uid));
  return Seal(kFormat, kVersion, out.Finish());
}

Checkpoint ReadCheckpoint(Storage& storage, const std::string& path) {
  const std::string sealed = storage.ReadAll(path);
  if (sealed.starts_with(kFlinkMagic))
    throw UserError("Flink wrote '{}', and Moulin can't read Flink's state.", path);
  ByteReader in(Unseal(kFormat, kVersion, sealed, path).payload);
  Checkpoint checkpoint{.id = in.Int(),
                        .finished = in.Int() != 0,
                        .taken_millis = in.Int(),
                        .pause_millis = in.Int(),
                        .new_state_bytes = in.Int(),
                        .plan = std::string(in.Bytes()),
                        .origin = std::string(in.Bytes()),
                        .began_from = {std::string(in.Bytes()), static_cast<uint64_t>(in.Int())},
                        .identity = {path, HashBytes(sealed)},
                        .state_folder = StateFolderIn(path.substr(0, path.rfind('/') + 1))};
  while (!in.AtEnd()) {
    const std::string uid(in.Bytes());
    checkpoint.nodes[uid] = ReadNode(in);
  }
  return checkpoint;
}

std::string StateFolderIn(std::string_view folder) { return JoinPath(folder, "state"); }

}  // namespace moulin
