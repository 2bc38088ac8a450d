#include "connectors/split_queue.h"

#include <algorithm>

namespace moulin {

std::optional<Split> SplitQueue::Next(int /*reader*/) {
  if (waiting_.empty()) return std::nullopt;
  Split split = std::move(waiting_.front());
  waiting_.pop_front();
  returned_count_ = std::max(returned_count_ - 1, 0);
  return split;
}

void SplitQueue::AddBack(Split split) {
  waiting_.insert(waiting_.begin() + returned_count_++, std::move(split));
}

void SplitQueue::WriteSplits(ByteWriter& writer) const {
  writer.Int(std::ssize(waiting_));
  for (const Split& split : waiting_) writer.Bytes(split.id).Bytes(split.state);
}

void SplitQueue::ReadSplits(ByteReader& reader) {
  for (int64_t count = reader.Int(); count > 0; --count) {
    Add({std::string(reader.Bytes()), std::string(reader.Bytes())});
  }
}

}  // namespace moulin
