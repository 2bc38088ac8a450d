#pragma once

#include "data/row_codec.h"
#include "expr/aggregates/accumulator.h"
#include "operators/operator_setup.h"

namespace moulin {

// One end of a frame. With neither member set, it is the current row or, for RANGE, its peers.
struct FrameEdge {
  bool unbounded = false;
  int64_t rows = 0;  // for ROWS: how many after the current one; negative for those before
  ExprPtr value;     // for RANGE: where the edge lies, in the type of `range_value`
};

enum class OverMode : uint8_t {
  kAtEnd,      // at the end of the input
  kByTime,     // each row once the watermark reaches it; no function may look ahead
  kByArrival,  // each row at once; likewise
  kUpdating,   // every change computes its partition again, and gives out the difference
};

// Appends the results of window functions to each row. Without any, it only sorts.
struct OverSpec {
  std::vector<int> keys;
  std::vector<int> order_columns;
  std::vector<SortOrder> orders;
  bool by_rows = false;  // else RANGE
  FrameEdge start;
  FrameEdge end;
  ExprPtr range_value;  // if an edge has a value: the order column, in a type that holds the edges
  // Aggregate kernels, and ROW_NUMBER, RANK, DENSE_RANK, PERCENT_RANK, CUME_DIST, NTILE (buckets),
  // LAG and LEAD (value, BIGINT offset, default).
  std::vector<AggregateCall> calls;
  OverMode mode = OverMode::kAtEnd;
  bool looks_ahead = true;  // whether any function does, and so needs its whole partition at once
  int64_t lag_rows = 0;     // the furthest that LAG looks back
  int64_t ttl_millis = 0;

  // Whether a partition's results may be computed a part at a time.
  bool in_parts() const {
    return mode == OverMode::kAtEnd ? !looks_ahead : mode != OverMode::kUpdating;
  }
};

std::unique_ptr<Operator> MakeOperator(const OverSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
