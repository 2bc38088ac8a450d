#include "connectors/kafka/staged_messages.h"

#include "base/error.h"
#include "connectors/kafka/outgoing_message.h"

namespace moulin::kafka {
namespace {

constexpr std::string_view kFileFormat = "kafka-messages";
constexpr int kVersion = 1;
constexpr size_t kMostInlineBytes = 256 << 10;

}  // namespace

StagedMessages StagedMessages::Stage(std::string_view messages, const SubtaskContext& context) {
  OutgoingMessage first;
  ByteReader in(messages);
  first.ReadFrom(in);
  StagedMessages staged{std::string(first.topic)};
  if (messages.size() <= kMostInlineBytes) {
    staged.messages = messages;
    return staged;
  }
  staged.path = JoinPath(StagingFolder(context), context.environment.make_random().Uuid());
  context.environment.storage.WriteAll(staged.path, Seal(kFileFormat, kVersion, messages));
  return staged;
}

StagedMessages StagedMessages::ReadFrom(ByteReader& in) {
  StagedMessages staged;
  staged.first_topic = in.Bytes();
  staged.path = in.Bytes();
  staged.messages = in.Bytes();
  return staged;
}

void StagedMessages::WriteTo(ByteWriter& out) const {
  out.Bytes(first_topic).Bytes(path).Bytes(messages);
}

std::string StagedMessages::Load(Storage& storage) const {
  if (path.empty()) return messages;
  return std::string(Unseal(kFileFormat, kVersion, storage.ReadAll(path), path).payload);
}

void StagedMessages::Discard(Storage& storage) const {
  if (!path.empty()) storage.Discard(path);
}

std::string SinkTag(const SubtaskContext& context) {
  return fmt::format("{:08x}", HashBytes(context.uid) >> 32);
}

std::string StagingFolder(const SubtaskContext& context) {
  MOULIN_CHECK(!context.checkpoint_folder.empty());
  return JoinPath(context.checkpoint_folder, "kafka-" + SinkTag(context));
}

}  // namespace moulin::kafka
