#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/source.h"

namespace moulin {

struct WaitingSplit {
  Split split;
  // No row of it is earlier.
  int64_t earliest_millis = kMinTime;
  // The file that most of it is in.
  std::string file;
};

// Holds an enumerator's splits, and chooses one for each reader that comes free. It has no state of
// its own to store: after a restore it is given the same splits again.
class SplitAssigner {
 public:
  virtual ~SplitAssigner() = default;

  // One that `is_returned` went out before all that wait now.
  virtual void Add(WaitingSplit split, bool is_returned) = 0;
  // Nothing only if none waits.
  virtual std::optional<Split> Next(int reader) = 0;
  virtual bool empty() const = 0;
  virtual std::vector<Split> Waiting() const = 0;
  // As SplitEnumerator's.
  virtual int64_t WatermarkHold() const { return empty() ? kMaxTime : kMinTime; }
};

// In the order that they were added.
std::unique_ptr<SplitAssigner> MakeSimpleAssigner();
// The earliest first. So the readers move through time together, and the watermark follows them.
std::unique_ptr<SplitAssigner> MakeEventTimeAssigner();
// A file goes to the reader that last had it or else, in every job, to the same one, which may have
// it at hand. A reader with none of its own left helps the one with most.
std::unique_ptr<SplitAssigner> MakeLocalityAssigner(int readers);

}  // namespace moulin
