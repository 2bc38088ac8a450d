#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "data/batch.h"

namespace moulin {

// No row at or before `millis` is expected from here on. An idle stream makes no promise, and
// holds no other stream back until it sends a watermark that is not idle.
struct Watermark {
  int64_t millis = kMinTime;
  bool idle = false;
  bool operator==(const Watermark&) const = default;
};

// Everything before it belongs to the checkpoint, and nothing after it.
struct Barrier {};

// No row follows, but barriers still do.
struct EndOfData {};

using StreamElement = std::variant<Batch, Watermark, Barrier, EndOfData>;

// The watermark of several streams together.
class WatermarkMerger {
 public:
  // Streams that `share_inputs` are made from the same watermarks. One of them that is idle and
  // behind has yet to hear what the others have, and to give the rows that it holds for that time.
  explicit WatermarkMerger(size_t streams, bool share_inputs = false)
      : streams_(streams), share_inputs_(share_inputs) {}

  const Watermark& merged() const { return merged_; }
  bool all_ended() const { return ended_ == streams_.size(); }

  // Returns whether the merged watermark changed.
  bool Update(size_t stream, Watermark watermark);
  bool End(size_t stream);

 private:
  std::vector<Watermark> streams_;
  bool share_inputs_;
  size_t ended_ = 0;
  Watermark merged_;
};

}  // namespace moulin
