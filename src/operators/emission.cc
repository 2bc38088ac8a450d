#include "operators/emission.h"

#include "operators/encoded_rows.h"

namespace moulin {

ScheduledTable::ScheduledTable(StateLayout layout, Emission emission, std::vector<int> keys,
                               const OperatorSetup& setup)
    : table_(std::move(layout), setup.memory()),
      emission_(std::move(emission)),
      keys_(std::move(keys)),
      context_(setup.context),
      time_(emission_.at_time, setup) {
  if (emission_.ttl_millis > 0 && !emission_.at_end)
    table_.set_restored_timer(time_ ? kMinTime : AddTime(setup.NowMillis(), emission_.ttl_millis));
}

EntryList ScheduledTable::Resolve(Batch& batch, std::optional<int> late_weight_column) {
  const Column times = time_ ? time_.DropLate(batch, late_weight_column) : Column();
  const EntryList entries = table_.Resolve(EncodeKeys(batch, keys_));
  if (time_) {
    for (int row = 0; row < batch.rows; ++row)
      table_.SetTimerNoLaterThan(entries[row], times.At<int64_t>(row));
  } else if (eager() && emission_.ttl_millis > 0) {
    const int64_t expiry = AddTime(context_.environment.clock.NowMillis(), emission_.ttl_millis);
    for (StateEntry* entry : table_.Distinct(entries)) table_.SetTimer(entry, expiry);
  }
  return entries;
}

StateEntry* ScheduledTable::NextDue() {
  if (time_) return table_.PopDue(context_.watermark);
  if (eager()) {
    if (table_.NextTimer() == kMaxTime) return nullptr;
    const int64_t now = context_.environment.clock.NowMillis();
    while (StateEntry* expired = table_.PopDue(now)) {
      // A timer can be left from before the time to live was removed.
      if (emission_.ttl_millis > 0) table_.Erase(expired);
    }
    return nullptr;
  }
  if (context_.watermark != kMaxTime) return nullptr;
  if (!std::exchange(sweeping_, true)) table_.BeginSweep();
  StateEntry* unfinished = table_.PopDue(kMaxTime);
  return unfinished != nullptr ? unfinished : table_.NextInSweep();
}

}  // namespace moulin
