#pragma once

#include <array>

#include "planner/logical_plan.h"

namespace moulin {

// A join's condition taken apart, and the way to run it that follows.
struct JoinShape {
  JoinMode mode = JoinMode::kEager;
  bool by_event_time_versions = false;  // a temporal join on event time; `mode` is then unused
  bool temporal = false;
  bool windowed = false;

  std::array<ExprList, 2> keys;
  std::vector<bool> null_matches;
  ExprList residual;
  // kInterval: the two times, or the two window ends, and the bounds of right minus left.
  std::array<ExprPtr, 2> times;
  int64_t lower_millis = 0;
  int64_t upper_millis = 0;

  // Whether that input's time attributes are still ahead of the watermark in the output.
  bool KeepsTimesOf(size_t side) const { return temporal ? side == 0 : mode != JoinMode::kEager; }
};

JoinShape ShapeOf(const logical::Join& join, const Rel& left, const Rel& right, bool streaming);

}  // namespace moulin
