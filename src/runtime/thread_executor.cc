#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "runtime/executor.h"

namespace moulin {
namespace {

class ThreadExecutor final : public Executor {
 public:
  ThreadExecutor(const Clock& clock, int worker_threads)
      : clock_(clock), most_workers_(worker_threads) {}

  ~ThreadExecutor() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    work_ready_.notify_all();
    blocking_ready_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  int workers() const override { return most_workers_; }

  Id NewId() override {
    const std::lock_guard lock(mutex_);
    return ++last_id_;
  }

  void Start(Id id, std::shared_ptr<Activity> activity) override {
    const std::lock_guard lock(mutex_);
    entries_[id].activity = std::move(activity);
    ready_.push_back(id);
    if (workers_ < std::min<int64_t>(most_workers_, std::ssize(entries_))) {
      ++workers_;
      threads_.emplace_back([this] { Work(); });
    }
    work_ready_.notify_one();
  }

  void Wake(Id id) override {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end()) return;
    found->second.woken = true;
    if (Unblock(id, found->second)) work_ready_.notify_one();
  }

  void RunBlocking(std::function<void()> work) override {
    const std::lock_guard lock(mutex_);
    blocking_work_.push_back(std::move(work));
    if (idle_blocking_threads_ < blocking_work_.size()) {
      ++idle_blocking_threads_;
      threads_.emplace_back([this] { WorkBlocking(); });
    }
    blocking_ready_.notify_one();
  }

  void Await(const std::function<bool()>& condition, int64_t deadline_millis) override {
    std::unique_lock lock(mutex_);
    while (clock_.NowMillis() < deadline_millis) {
      const int64_t seen = ended_count_;
      lock.unlock();
      if (condition()) return;
      lock.lock();
      if (seen == ended_count_) WaitUntil(activity_ended_, lock, deadline_millis);
    }
  }

 private:
  struct Entry {
    std::shared_ptr<Activity> activity;
    bool woken = false;  // since its last step began
    bool blocked = false;
    int64_t until_millis = kMaxTime;
  };

  void WaitUntil(std::condition_variable& signal, std::unique_lock<std::mutex>& lock,
                 int64_t millis) {
    constexpr int64_t kLongestWaitMillis = 60'000;
    const int64_t now = clock_.NowMillis();
    signal.wait_for(lock,
                    std::chrono::milliseconds(std::min(millis, now + kLongestWaitMillis) - now));
  }

  bool Unblock(Id id, Entry& entry) {
    if (!entry.blocked) return false;
    entry.blocked = false;
    blocked_.erase({entry.until_millis, id});
    ready_.push_back(id);
    return true;
  }

  int64_t NextDeadline() const { return blocked_.empty() ? kMaxTime : blocked_.begin()->first; }

  void Work() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      for (const int64_t now = clock_.NowMillis(); NextDeadline() <= now;) {
        const Id id = blocked_.begin()->second;
        Unblock(id, entries_.at(id));
      }
      if (ready_.empty()) {
        WaitUntil(work_ready_, lock, NextDeadline());
      } else {
        StepNext(lock);
      }
    }
  }

  void StepNext(std::unique_lock<std::mutex>& lock) {
    const Id id = ready_.front();
    ready_.pop_front();
    if (!ready_.empty()) work_ready_.notify_one();
    Entry& entry = entries_.at(id);
    entry.woken = false;
    lock.unlock();
    const StepResult result = entry.activity->Step();
    if (result.kind == StepResult::Kind::kDone) entry.activity.reset();
    lock.lock();
    if (result.kind == StepResult::Kind::kDone) {
      entries_.erase(id);
      ++ended_count_;
      activity_ended_.notify_all();
    } else if (result.kind == StepResult::Kind::kProgress || entry.woken) {
      ready_.push_back(id);
    } else {
      entry.blocked = true;
      entry.until_millis = result.until_millis;
      blocked_.emplace(result.until_millis, id);
    }
  }

  void WorkBlocking() {
    std::unique_lock lock(mutex_);
    while (true) {
      blocking_ready_.wait(lock, [&] { return closing_ || !blocking_work_.empty(); });
      if (blocking_work_.empty()) return;
      std::function<void()> work = std::move(blocking_work_.front());
      blocking_work_.pop_front();
      --idle_blocking_threads_;
      lock.unlock();
      work();
      work = nullptr;
      lock.lock();
      ++idle_blocking_threads_;
    }
  }

  const Clock& clock_;
  const int most_workers_;
  std::mutex mutex_;
  std::condition_variable work_ready_;
  std::condition_variable blocking_ready_;
  std::condition_variable activity_ended_;
  std::map<Id, Entry> entries_;
  std::deque<Id> ready_;
  std::set<std::pair<int64_t, Id>> blocked_;  // by deadline
  std::deque<std::function<void()>> blocking_work_;
  std::vector<std::thread> threads_;
  Id last_id_ = 0;
  int64_t ended_count_ = 0;
  int workers_ = 0;
  size_t idle_blocking_threads_ = 0;
  bool closing_ = false;
};

}  // namespace

std::unique_ptr<Executor> MakeThreadExecutor(const Clock& clock, int worker_threads) {
  return std::make_unique<ThreadExecutor>(clock, worker_threads);
}

int AvailableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace moulin
