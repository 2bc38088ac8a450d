#pragma once

#include <atomic>
#include <cstdint>

namespace moulin {

// The one account that everything which grows is charged to. Charging never fails: those who can
// give memory back (by flushing or spilling) watch Exceeded(). Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  int64_t limit_bytes() const { return limit_bytes_; }
  int64_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }
  bool Exceeded() const { return used_bytes() > limit_bytes_; }

  // 60% of the machine's memory, or of the cgroup's if that is less.
  static int64_t DefaultLimitBytes();

 private:
  friend class MemoryCharge;
  const int64_t limit_bytes_;
  std::atomic<int64_t> used_bytes_ = 0;
};

// One owner's share of the budget, given back on destruction.
class MemoryCharge {
 public:
  explicit MemoryCharge(MemoryBudget& budget) : budget_(budget) {}
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge() { Set(0); }

  int64_t bytes() const { return bytes_; }
  void Add(int64_t bytes) { Set(bytes_ + bytes); }
  void Set(int64_t bytes) {
    budget_.used_bytes_.fetch_add(bytes - bytes_, std::memory_order_relaxed);
    bytes_ = bytes;
  }

 private:
  MemoryBudget& budget_;
  int64_t bytes_ = 0;
};

}  // namespace moulin
