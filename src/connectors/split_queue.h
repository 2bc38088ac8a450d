#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/bytes.h"
#include "runtime/source.h"

namespace moulin {

// Hands out a list of splits in order, to whichever reader asks.
class SplitQueue : public SplitEnumerator {
 public:
  std::optional<Split> Next(int reader) override;
  void AddBack(Split split) override;
  bool Exhausted() const override { return waiting_.empty(); }
  int64_t WatermarkHold() const override { return waiting_.empty() ? kMaxTime : kMinTime; }

 protected:
  void Add(Split split) { waiting_.push_back(std::move(split)); }
  void WriteSplits(ByteWriter& writer) const;
  void ReadSplits(ByteReader& reader);

 private:
  std::deque<Split> waiting_;
  // How many at the front were added back.
  int returned_count_ = 0;
};

}  // namespace moulin
