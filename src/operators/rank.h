#pragma once

#include "data/row_codec.h"
#include "operators/emission.h"

namespace moulin {

enum class RankFunction : uint8_t { kRowNumber, kRank, kDenseRank };

// Gives each partition's rows whose rank is from `first` to `last`, in order. This is Top-N, and
// also deduplication (the top one), LIMIT (one partition) and a batch's ORDER BY (no last).
struct RankSpec {
  std::vector<int> keys;
  std::vector<int> order_columns;
  std::vector<SortOrder> orders;
  RankFunction function = RankFunction::kRowNumber;
  int64_t first = 1;
  int64_t last = INT64_MAX;
  bool output_rank = false;   // as a last column
  bool retracts = false;      // whether the input does
  bool latest_first = false;  // of rows that tie
  Emission emission;
  // Whether a partition that has given its result ignores all later rows.
  bool once_per_key = false;
};

std::unique_ptr<Operator> MakeOperator(const RankSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
