#include "runtime/checkpoint.h"

#include <algorithm>
#include <iterator>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace moulin {
namespace {

constexpr std::string_view kFormat = "Moulin checkpoint";
constexpr int kVersion = 1;
constexpr std::string_view kCommittedFormat = "Moulin commit note";
constexpr std::string_view kCommittedName = "committed";
constexpr std::string_view kFilePrefix = "checkpoint-";

void WriteNode(const NodeSnapshot& node, ByteWriter& out) {
  out.Int(node.watermark).Int(std::ssize(node.splits));
  for (const Split& split : node.splits) out.Bytes(split.id).Bytes(split.state);
  out.Int(std::ssize(node.key_groups));
  for (const auto& [group, bytes] : node.key_groups) out.Int(group).Bytes(bytes);
  out.Int(node.coordinator_state ? 1 : 0);
  if (node.coordinator_state) out.Bytes(*node.coordinator_state);
}

NodeSnapshot ReadNode(ByteReader& in) {
  NodeSnapshot node{.watermark = in.Int()};
  for (int64_t left = in.Int(); left > 0; --left) {
    node.splits.push_back({std::string(in.Bytes()), std::string(in.Bytes())});
  }
  for (int64_t left = in.Int(); left > 0; --left) {
    const auto group = static_cast<int>(in.Int());
    node.key_groups[group] = in.Bytes();
  }
  if (in.Int() != 0) node.coordinator_state = in.Bytes();
  return node;
}

void ApplyCommitted(Storage& storage, const std::string& path, Checkpoint& checkpoint) {
  if (!storage.Stat(path)) return;
  const std::string sealed = storage.ReadAll(path);
  ByteReader in(Unseal(kCommittedFormat, kVersion, sealed, path).payload);
  if (in.Int() != checkpoint.id) return;
  while (!in.AtEnd()) {
    const std::string uid(in.Bytes());
    checkpoint.nodes[uid].coordinator_state = in.Bytes();
  }
}

}  // namespace

void NodeSnapshot::Merge(NodeSnapshot other) {
  watermark = std::min(watermark, other.watermark);
  std::ranges::move(other.splits, std::back_inserter(splits));
  std::ranges::move(other.committables, std::back_inserter(committables));
  key_groups.merge(other.key_groups);
  MOULIN_CHECK(other.key_groups.empty());  // or two subtasks held the same key group
}

std::map<int64_t, std::string> CheckpointStore::List() const {
  std::map<int64_t, std::string> paths;
  for (const FileInfo& file : storage_.List(folder_)) {
    const std::string_view name = BaseName(file.path);
    if (!name.starts_with(kFilePrefix)) continue;
    if (const auto id = ParseInt64(name.substr(kFilePrefix.size()))) paths[*id] = file.path;
  }
  return paths;
}

void CheckpointStore::Save(const Checkpoint& checkpoint) const {
  ByteWriter out;
  out.Int(checkpoint.id)
      .Int(checkpoint.finished ? 1 : 0)
      .Bytes(checkpoint.plan)
      .Bytes(checkpoint.origin);
  for (const auto& [uid, node] : checkpoint.nodes) WriteNode(node, out.Bytes(uid));
  const std::string sealed = Seal(kFormat, kVersion, out.Finish());
  storage_.WriteAtomically(JoinPath(folder_, fmt::format("{}{}", kFilePrefix, checkpoint.id)),
                           sealed);
  for (const auto& [id, path] : List()) {
    if (id < checkpoint.id) storage_.Remove(path);
  }
}

void CheckpointStore::SaveCommitted(int64_t id,
                                    const std::map<std::string, std::string>& states) const {
  ByteWriter out;
  out.Int(id);
  for (const auto& [uid, state] : states) out.Bytes(uid).Bytes(state);
  storage_.WriteAtomically(JoinPath(folder_, kCommittedName),
                           Seal(kCommittedFormat, kVersion, out.Finish()));
}

std::optional<Checkpoint> CheckpointStore::LoadLatest() const {
  const std::map<int64_t, std::string> paths = List();
  if (paths.empty()) return std::nullopt;
  const std::string& path = paths.rbegin()->second;
  const std::string sealed = storage_.ReadAll(path);
  ByteReader in(Unseal(kFormat, kVersion, sealed, path).payload);
  Checkpoint checkpoint{in.Int(), in.Int() != 0, std::string(in.Bytes()), std::string(in.Bytes())};
  while (!in.AtEnd()) {
    const std::string uid(in.Bytes());
    checkpoint.nodes[uid] = ReadNode(in);
  }
  ApplyCommitted(storage_, JoinPath(folder_, kCommittedName), checkpoint);
  return checkpoint;
}

}  // namespace moulin
