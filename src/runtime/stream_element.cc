#include "runtime/stream_element.h"

#include <algorithm>

namespace moulin {

bool WatermarkMerger::Update(size_t stream, Watermark watermark) {
  streams_[stream] = watermark;
  int64_t lowest_active = kMaxTime;
  int64_t highest_idle = kMinTime;
  int64_t lowest = kMaxTime;
  bool any_idle = false;
  for (const Watermark& each : streams_) {
    any_idle |= each.idle;
    lowest = std::min(lowest, each.millis);
    if (each.idle) {
      highest_idle = std::max(highest_idle, each.millis);
    } else {
      lowest_active = std::min(lowest_active, each.millis);
    }
  }
  // Streams that have ended must not carry the idle ones to the end of time.
  const bool idle = any_idle && lowest_active == kMaxTime;
  const int64_t millis = share_inputs_ ? lowest : idle ? highest_idle : lowest_active;
  const Watermark next{std::max(merged_.millis, millis), idle};
  return std::exchange(merged_, next) != next;
}

bool WatermarkMerger::End(size_t stream) {
  ++ended_;
  return Update(stream, {kMaxTime});
}

}  // namespace moulin
