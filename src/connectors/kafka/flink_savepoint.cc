#include "connectors/kafka/flink_savepoint.h"

#include "base/bytes.h"

namespace moulin::kafka {
namespace {

// A reader's state is in `_metadata` or, past a few kilobytes, in a small file of its own.
constexpr int64_t kMostFileBytes = 16 << 20;

void AppendBigEndian(std::string& out, size_t value, int width) {
  while (width-- > 0) out += static_cast<char>(value >> (8 * width));
}

// Flink stores a split as a length, its version, another length, the topic, the partition, the next
// offset and the last. That frame is certain enough to be searched for, whatever is around it.
void FindSplits(std::string_view bytes, const std::string& topic, Offsets& offsets) {
  constexpr size_t kNumberBytes = 4 + 8 + 8;
  const size_t length = 2 + topic.size() + kNumberBytes;
  std::string frame;
  AppendBigEndian(frame, length + 8, 4);
  AppendBigEndian(frame, /*version*/ 0, 4);
  AppendBigEndian(frame, length, 4);
  AppendBigEndian(frame, topic.size(), 2);
  frame += topic;
  for (size_t at = bytes.find(frame); at != std::string_view::npos;
       at = bytes.find(frame, at + 1)) {
    const std::string_view numbers = bytes.substr(at + frame.size());
    if (numbers.size() < kNumberBytes) return;
    const TopicPartition place{topic,
                               static_cast<int>(__builtin_bswap32(Load<uint32_t>(&numbers[0])))};
    const auto offset = static_cast<int64_t>(__builtin_bswap64(Load<uint64_t>(&numbers[4])));
    if (offsets.try_emplace(place, offset).first->second != offset)
      throw UserError("Flink's job read {} twice, and stopped at different offsets.",
                      place.ToString());
  }
}

}  // namespace

Offsets ReadFlinkOffsets(Storage& storage, const std::string& savepoint,
                         const std::set<std::string>& topics) {
  if (!storage.Stat(JoinPath(savepoint, "_metadata"))) {
    throw UserError(
        "Option 'execution.take-over' is '{}', but must be 'group-offsets', 'replay', or the "
        "folder "
        "of Flink's savepoint, which has a file '_metadata'.",
        savepoint);
  }
  Offsets offsets;
  for (const FileInfo& file : storage.List(savepoint)) {
    if (file.is_directory || (file.size > kMostFileBytes && BaseName(file.path) != "_metadata"))
      continue;
    const std::string bytes = storage.ReadAll(file.path);
    for (const std::string& topic : topics) FindSplits(bytes, topic, offsets);
  }
  return offsets;
}

}  // namespace moulin::kafka
