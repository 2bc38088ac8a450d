// The store's keys are a stored format. Each starts with a letter, and numbers are big-endian:
//
//   'E', key group (2 bytes), key     an entry
//   'P', key group, number (6 bytes)  a page
//   'T', time, key                    a timer; it only repeats its entry, so a restore ignores it

#include "state/cold_state.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"
#include "data/row_codec.h"

namespace moulin {
namespace {

constexpr size_t kEntryPrefixBytes = 3;
constexpr size_t kTimerPrefixBytes = 1 + sizeof(OrderedInt);
constexpr int kPageNumberBits = 48;
// How much one scan brings into memory.
constexpr size_t kScanRecords = 2048;
constexpr size_t kScanBytes = 1 << 20;

std::string GroupPrefix(char letter, int key_group) {
  return {letter, static_cast<char>(key_group >> 8), static_cast<char>(key_group)};
}

std::string PageKey(uint64_t id) {
  std::string key(1 + sizeof id, 'P');
  Store(&key[1], __builtin_bswap64(id));
  return key;
}

}  // namespace

// What the table's thread shares with the one that completes its snapshots.
class ColdState::Shared {
 public:
  Shared(SpillSpace& space, std::string name) : space_(space), name_(std::move(name)) {}

  DiskStore& store() {
    const std::lock_guard lock(mutex_);
    if (!store_) store_ = DiskStore::Create(space_);
    return *store_;
  }

  std::vector<StateFile> Upload(const std::vector<DiskStore::File>& files, Storage& storage,
                                const std::string& folder) {
    std::vector<StateFile> stored;
    for (const DiskStore::File& file : files) {
      // Named with its size, since the manifest grows.
      const std::string name = fmt::format("{}-{}-{}", name_, file.size, file.name);
      const auto known = std::ranges::find(uploaded_, name, &StateFile::stored_name);
      stored.push_back({file.name, name, file.size,
                        known != uploaded_.end()
                            ? known->checksum
                            : StoreStateFile(JoinPath(store().folder(), file.name), file.size,
                                             storage, JoinPath(folder, name))});
    }
    store().Thaw();
    return uploaded_ = stored;
  }

 private:
  SpillSpace& space_;
  const std::string name_;
  std::mutex mutex_;
  std::unique_ptr<DiskStore> store_;
  std::vector<StateFile> uploaded_;  // by the last snapshot
};

// Changes that go into the store together, written by whichever thread first needs them there.
class ColdState::Run {
 public:
  Run(std::shared_ptr<Shared> shared, std::unique_ptr<ChangeSet> changes, bool purges, bool freezes)
      : shared_(std::move(shared)),
        changes_(std::move(changes)),
        purges_(purges),
        freezes_(freezes) {}

  // Gives the files of the store just after it, if it was asked to freeze them.
  const std::vector<DiskStore::File>& Write() {
    const std::lock_guard lock(mutex_);
    if (!changes_) return files_;
    shared_->store().Write(*changes_);
    if (purges_) shared_->store().Purge();
    if (freezes_) files_ = shared_->store().Freeze();
    changes_.reset();
    return files_;
  }

 private:
  const std::shared_ptr<Shared> shared_;
  std::mutex mutex_;
  std::unique_ptr<ChangeSet> changes_;
  const bool purges_;
  const bool freezes_;
  std::vector<DiskStore::File> files_;
};

ColdState::ColdState(SpillSpace& space, std::string name)
    : space_(space),
      shared_(std::make_shared<Shared>(space, std::move(name))),
      changes_(std::make_unique<ChangeSet>(space.memory())) {}

ColdState::~ColdState() = default;

const DiskStore& ColdState::store() const { return shared_->store(); }

uint64_t ColdState::NewPage(int key_group) {
  ++live_pages_;
  return static_cast<uint64_t>(key_group) << kPageNumberBits | ++last_page_number_;
}

std::string ColdState::ReadPage(uint64_t id) {
  std::string page;
  const std::string key = PageKey(id);
  store().Find({&key, 1}, [&](size_t /*position*/, std::string_view bytes) { page = bytes; });
  return page;
}

void ColdState::WritePage(uint64_t id, std::string_view bytes) {
  changes_->Put(PageKey(id), bytes);
}

void ColdState::DropPage(uint64_t id) {
  changes_->Put(PageKey(id), {});
  --live_pages_;
  ++deletions_;
}

void ColdState::WriteEntry(std::string_view key, uint64_t hash, std::string_view record) {
  changes_->Put(key_.assign(GroupPrefix('E', KeyGroupOf(hash))).append(key), record);
  deletions_ += record.empty() ? 1 : 0;
}

// Left to itself, RocksDB compacts by size, and deletions are small.
std::shared_ptr<ColdState::Run> ColdState::CutRun(int64_t live_entries, bool for_snapshot) {
  if (unfinished_run_) std::exchange(unfinished_run_, nullptr)->Write();
  const bool purges = deletions_ > live_entries + live_pages_;
  if (purges) deletions_ = 0;
  in_use_ = true;
  return std::make_shared<Run>(
      shared_, std::exchange(changes_, std::make_unique<ChangeSet>(space_.memory())), purges,
      for_snapshot);
}

void ColdState::Flush(int64_t live_entries) { CutRun(live_entries, false)->Write(); }

decltype(PendingSnapshot::upload) ColdState::FlushLater(int64_t live_entries) {
  unfinished_run_ = CutRun(live_entries, true);
  return [shared = shared_, run = unfinished_run_](Storage& storage, const std::string& folder) {
    return shared->Upload(run->Write(), storage, folder);
  };
}

void ColdState::PrepareSpill(int64_t bytes, int64_t live_entries) {
  if (!filter_) {
    filter_.emplace(space_.memory(), std::min(bytes, space_.memory().limit_bytes()) / 6);
  } else if (filter_->crowded() && filter_->added() > 2 * live_entries) {
    // Most of the keys that it knows are gone.
    filter_->Clear();
    store().Scan("E", "F", [&](std::string_view key, std::string_view /*record*/) {
      filter_->Add(HashBytes(key.substr(kEntryPrefixBytes)));
      return true;
    });
  }
}

void ColdState::NoteSpilledTimer(std::string_view key, int64_t time) {
  key_.assign("T").append(OrderedInt(time).view()).append(key);
  changes_->Put(key_, "+");
  if (timer_cursor_.empty() || key_ < timer_cursor_) timer_cursor_ = key_;
  next_timer_ = std::min(next_timer_, time);
}

void ColdState::FindEntries(std::span<const std::string_view> keys,
                            const std::function<void(size_t, std::string_view)>& found) const {
  std::vector<std::string> stored_keys;
  stored_keys.reserve(keys.size());
  for (const std::string_view key : keys)
    stored_keys.push_back(GroupPrefix('E', KeyGroupOf(HashBytes(key))).append(key));
  store().Find(stored_keys, found);
}

bool ColdState::ScanEntries(std::string& cursor, const EntryVisitor& visit) const {
  size_t records = 0;
  size_t bytes = 0;
  const std::string begin = cursor.empty() ? "E" : cursor;
  cursor = "F";
  store().Scan(begin, "F", [&](std::string_view key, std::string_view record) {
    if (records == kScanRecords || bytes >= kScanBytes) {
      cursor = key;
      return false;
    }
    visit(key.substr(kEntryPrefixBytes), record);
    ++records;
    bytes += record.size();
    return true;
  });
  return records > 0;
}

std::vector<ColdState::Timer> ColdState::TakeTimers(int64_t time) {
  std::vector<Timer> timers;
  next_timer_ = kMaxTime;
  store().Scan(std::exchange(timer_cursor_, ""), "U", [&](std::string_view key, std::string_view) {
    const int64_t due = OrderedInt::Decode(&key[1]);
    if (due > time || timers.size() == kScanRecords) {
      timer_cursor_ = key;
      next_timer_ = due;
      return false;
    }
    timers.push_back({due, std::string(key.substr(kTimerPrefixBytes))});
    changes_->Put(key, {});
    return true;
  });
  return timers;
}

void ColdState::Adopt(const StateSnapshot& snapshot, KeyGroupRange key_groups, Storage& storage,
                      const std::string& folder, const EntryVisitor& visit) {
  const std::string copy_folder = space_.NewPath("restore");
  for (const StateFile& file : snapshot.files) {
    FetchStateFile(storage, folder, file,
                   Storage::Local().Create(JoinPath(copy_folder, file.name)).get());
  }
  const std::unique_ptr<DiskStore> copy = DiskStore::OpenCopy(space_, copy_folder);
  const auto scan = [&](char letter, const EntryVisitor& each) {
    copy->Scan(GroupPrefix(letter, key_groups.begin), GroupPrefix(letter, key_groups.end),
               [&](std::string_view key, std::string_view value) {
                 each(key, value);
                 return true;
               });
  };
  const Spiller spiller(space_.memory());
  scan('P', [&](std::string_view key, std::string_view page) {
    const uint64_t id = __builtin_bswap64(Load<uint64_t>(&key[1]));
    last_page_number_ = std::max(last_page_number_, id % (uint64_t{1} << kPageNumberBits));
    ++live_pages_;
    WritePage(id, page);
    if (changes_->bytes() > spiller.least_bytes()) Flush(snapshot.keys);
  });
  if (!changes_->empty()) Flush(snapshot.keys);
  scan('E', [&](std::string_view key, std::string_view record) {
    visit(key.substr(kEntryPrefixBytes), record);
  });
}

}  // namespace moulin
