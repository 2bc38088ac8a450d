#pragma once

// A whole engine on one thread, in which a seed decides the order of everything.

#include <map>

#include "base/environment.h"
#include "base/error.h"
#include "runtime/executor.h"

namespace moulin {

// Every look at it takes a moment, so that tasks are interrupted at all sorts of places.
class TickingClock final : public Clock {
 public:
  int64_t NowMillis() const override { return kStartMillis + ticks_++ / kLooksPerMilli; }
  void AdvanceTo(int64_t millis) {
    ticks_ = std::max(ticks_, (millis - kStartMillis) * kLooksPerMilli);
  }

 private:
  static constexpr int64_t kStartMillis = 1'800'000'000'000;
  static constexpr int64_t kLooksPerMilli = 5;
  mutable int64_t ticks_ = 0;
};

class SimulatedExecutor final : public Executor {
 public:
  SimulatedExecutor(uint64_t seed, TickingClock& clock)
      : seed_(seed), random_(seed), clock_(clock) {}

  int64_t steps() const { return steps_; }

  int workers() const override { return 2; }
  Id NewId() override { return ++last_id_; }
  void Start(Id id, std::shared_ptr<Activity> activity) override {
    entries_[id] = {std::move(activity)};
  }
  void Wake(Id id) override {
    if (entries_.contains(id)) entries_[id].due_millis = kMinTime;
  }
  void RunBlocking(std::function<void()> work) override {
    const Id id = NewId();
    Start(id, std::make_shared<Once>(std::move(work)));
    // Now and then the tasks get well ahead of it.
    if (random_.Below(4) == 0)
      entries_[id].due_millis = clock_.NowMillis() + static_cast<int64_t>(random_.Below(20));
  }
  void Await(const std::function<bool()>& condition, int64_t deadline_millis) override {
    while (!condition() && clock_.NowMillis() < deadline_millis) StepOne(deadline_millis);
  }

 private:
  struct Entry {
    std::shared_ptr<Activity> activity;
    int64_t due_millis = kMinTime;
  };

  struct Once final : Activity {
    explicit Once(std::function<void()> given) : work(std::move(given)) {}
    StepResult Step() override {
      work();
      return StepResult::Done();
    }
    std::function<void()> work;
  };

  void StepOne(int64_t deadline_millis) {
    const int64_t now = clock_.NowMillis();
    std::vector<Id> ready;
    int64_t next_millis = kMaxTime;
    for (const auto& [id, entry] : entries_) {
      if (entry.due_millis <= now) ready.push_back(id);
      next_millis = std::min(next_millis, entry.due_millis);
    }
    if (next_millis == kMaxTime) {
      fmt::print(stderr, "Deadlock, in the simulation with the seed {}.\n", seed_);
      std::abort();  // nothing could unwind it
    }
    if (ready.empty()) return clock_.AdvanceTo(std::min(next_millis, deadline_millis));
    const Id id = ready[random_.Below(ready.size())];
    Entry& entry = entries_[id];
    entry.due_millis = kMaxTime;
    ++steps_;
    const StepResult result = entry.activity->Step();
    entry.due_millis =
        std::min(entry.due_millis,
                 result.kind == StepResult::Kind::kProgress ? kMinTime : result.until_millis);
    if (result.kind == StepResult::Kind::kDone) entries_.erase(id);
  }

  const uint64_t seed_;
  Random random_;
  TickingClock& clock_;
  std::map<Id, Entry> entries_;
  Id last_id_ = 0;
  int64_t steps_ = 0;
};

// A disk that asks `disturb` before every call, and again after one that changes something. That
// may throw, or let time pass.
class FaultyStorage final : public Storage {
 public:
  using Disturb = std::function<void(std::string_view path, bool has_taken_effect)>;

  explicit FaultyStorage(Disturb disturb) : disturb_(std::move(disturb)) {}

  std::unique_ptr<InputFile> Open(std::string_view path) override { return At(path).Open(path); }
  std::unique_ptr<OutputFile> Create(std::string_view path) override {
    return std::make_unique<Output>(*this, path);
  }
  std::optional<FileInfo> Stat(std::string_view path) override { return At(path).Stat(path); }
  std::vector<FileInfo> List(std::string_view path) override { return At(path).List(path); }
  void Rename(std::string_view from, std::string_view to) override {
    At(to).Rename(from, to);
    disturb_(to, true);
  }
  void Remove(std::string_view path) override { At(path).Remove(path); }
  bool WriteIfAbsent(std::string_view path, std::string_view bytes) override {
    const bool written = At(path).WriteIfAbsent(path, bytes);
    disturb_(path, true);
    return written;
  }

 private:
  class Output final : public OutputFile {
   public:
    Output(FaultyStorage& storage, std::string_view path)
        : storage_(storage), path_(path), file_(storage.At(path).Create(path)) {}
    void Append(std::string_view bytes) override { file_->Append(bytes); }
    void Close() override {
      storage_.At(path_);
      file_->Close();
    }

   private:
    FaultyStorage& storage_;
    std::string path_;
    std::unique_ptr<OutputFile> file_;
  };

  Storage& At(std::string_view path) const {
    disturb_(path, false);
    return Local();
  }

  Disturb disturb_;
};

}  // namespace moulin
