#pragma once

#include <optional>
#include <vector>

#include "operators/operator_setup.h"
#include "operators/row_time.h"

namespace moulin {

// When a keyed operator gives out a key's result. Batch mode and windows are the same thing to it:
// one final result, at the end of the input or of the window. Otherwise it is eager, and each
// batch of input brings the updates that it causes.
struct Emission {
  bool at_end = false;
  // The key's result is final once the watermark reaches this time of its rows.
  ExprPtr at_time;
  // A key that has had no row for this long is forgotten. 0 means never.
  int64_t ttl_millis = 0;

  bool eager() const { return !at_end && !at_time; }
};

// A state table whose entries come due, or expire, as an Emission says.
class ScheduledTable {
 public:
  ScheduledTable(StateLayout layout, Emission emission, std::vector<int> keys,
                 const OperatorSetup& setup);

  StateTable& table() { return table_; }
  bool eager() const { return emission_.eager(); }

  // The entry of each row, after taking the late ones out of `batch`.
  EntryList Resolve(Batch& batch, std::optional<int> late_weight_column = std::nullopt);
  // An entry whose result is now final, or null. One that is given a timer comes again. Erases
  // those that have expired.
  StateEntry* NextDue();
  int64_t NextWakeMillis() const { return eager() ? table_.NextTimer() : kMaxTime; }

 private:
  StateTable table_;
  Emission emission_;
  std::vector<int> keys_;
  const OperatorContext& context_;
  RowTime time_;
  bool sweeping_ = false;  // at the end of the input
};

}  // namespace moulin
