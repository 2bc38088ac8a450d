#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// A time to live for entries whose timer runs on event time. The watermark prompts each look, but
// the clock decides, so a backfill expires nothing early.
class IdleExpiry {
 public:
  IdleExpiry(int64_t ttl_millis, StateLayout& layout, const OperatorContext& context)
      : ttl_millis_(ttl_millis), used_millis_(layout.Add<int64_t>()), context_(context) {}

  void NoteUse(const EntryList& entries) const {
    // 0 tells a later job that has a time to live that the use is unknown.
    const int64_t now = ttl_millis_ == 0 ? 0 : context_.environment.clock.NowMillis();
    for (StateEntry* entry : entries) (*entry)[used_millis_] = now;
  }

  // For an entry with no work ahead: erases it, or sets its timer for another look.
  void Review(StateTable& table, StateEntry* entry) const {
    if (ttl_millis_ == 0 || context_.watermark == kMaxTime) return;
    const int64_t now = context_.environment.clock.NowMillis();
    int64_t& used_millis = (*entry)[used_millis_];
    if (used_millis == 0) used_millis = now;
    const int64_t left_millis = AddTime(used_millis, ttl_millis_) - now;
    if (left_millis <= 0) return table.Erase(entry);
    table.SetTimer(entry, AddTime(context_.watermark, left_millis));
  }

 private:
  int64_t ttl_millis_;
  StateField<int64_t> used_millis_;
  const OperatorContext& context_;
};

}  // namespace moulin
