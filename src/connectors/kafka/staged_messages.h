#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "runtime/subtask_context.h"

namespace moulin::kafka {

// A run of OutgoingMessages that waits for its checkpoint: in a file beside the checkpoints or, if
// it is short, in the checkpoint itself.
struct StagedMessages {
  static StagedMessages Stage(std::string_view messages, const SubtaskContext& context);
  static StagedMessages ReadFrom(ByteReader& in);
  void WriteTo(ByteWriter& out) const;

  std::string Load(Storage& storage) const;
  void Discard(Storage& storage) const;

  std::string first_topic;
  // One of these two.
  std::string path;
  std::string messages;
};

// Tells one sink of a job from another, in a few letters.
std::string SinkTag(const SubtaskContext& context);
std::string StagingFolder(const SubtaskContext& context);

}  // namespace moulin::kafka
