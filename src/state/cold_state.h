#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "state/disk_store.h"
#include "state/key_filter.h"
#include "state/ordered_map.h"
#include "state/state_snapshot.h"

namespace moulin {

// The side of a state table that is on disk: entries, the pages of their maps, and the timers of
// those that are out of memory. It serves both spilling and checkpoints, and opens no store until
// one of them needs it. Writes gather in memory, and can be read back only after Flush.
class ColdState final : public PageStore {
 public:
  using EntryVisitor = std::function<void(std::string_view key, std::string_view record)>;
  struct Timer {
    int64_t time;
    std::string key;
  };

  // `name` starts the names of its files in checkpoints, so no other may ever have it.
  ColdState(SpillSpace& space, std::string name);
  ~ColdState() override;

  bool in_use() const { return in_use_; }
  int64_t unflushed_bytes() const { return changes_->bytes(); }

  uint64_t NewPage(int key_group) override;
  std::string ReadPage(uint64_t id) override;
  void WritePage(uint64_t id, std::string_view bytes) override;
  void DropPage(uint64_t id) override;

  void Reserve(size_t entries) { changes_->Reserve(entries); }
  // An empty record deletes the entry.
  void WriteEntry(std::string_view key, uint64_t hash, std::string_view record);
  // `live_entries` shows whether enough was deleted to be worth purging.
  void Flush(int64_t live_entries);
  // Leaves the flush to PendingSnapshot::upload, unless something else needs it sooner.
  decltype(PendingSnapshot::upload) FlushLater(int64_t live_entries);

  // Whether any entry is on disk only.
  bool spilled() const { return filter_.has_value(); }
  // To be called before entries leave memory, where they took `bytes`.
  void PrepareSpill(int64_t bytes, int64_t live_entries);
  void NoteSpilled(uint64_t hash) { filter_->Add(hash); }
  void NoteSpilledTimer(std::string_view key, int64_t time);
  const KeyFilter& filter() const { return *filter_; }

  void FindEntries(std::span<const std::string_view> keys,
                   const std::function<void(size_t, std::string_view record)>& found) const;
  // Visits the next few entries, starting with an empty `cursor`. Returns false past the last.
  bool ScanEntries(std::string& cursor, const EntryVisitor& visit) const;

  bool has_timers() const { return !timer_cursor_.empty(); }
  int64_t next_timer() const { return next_timer_; }
  // Takes out the next few timers up to `time`. Their entries may have moved them since.
  std::vector<Timer> TakeTimers(int64_t time);

  // Takes over the pages of those key groups from a snapshot's files, and visits the entries.
  void Adopt(const StateSnapshot& snapshot, KeyGroupRange key_groups, Storage& storage,
             const std::string& folder, const EntryVisitor& visit);

 private:
  class Shared;
  class Run;
  std::shared_ptr<Run> CutRun(int64_t live_entries, bool for_snapshot);
  const DiskStore& store() const;

  SpillSpace& space_;
  const std::shared_ptr<Shared> shared_;
  std::unique_ptr<ChangeSet> changes_;
  std::shared_ptr<Run> unfinished_run_;
  std::optional<KeyFilter> filter_;
  std::string key_;
  std::string timer_cursor_;  // no timer's key is less
  int64_t next_timer_ = kMaxTime;
  uint64_t last_page_number_ = 0;
  int64_t live_pages_ = 0;
  int64_t deletions_ = 0;  // since the last purge
  bool in_use_ = false;
};

}  // namespace moulin
