#include "connectors/split_assigner.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/bytes.h"

namespace moulin {
namespace {

// Hands out by rank, and then by arrival.
class RankingAssigner : public SplitAssigner {
 public:
  std::optional<Split> Next(int /*reader*/) final {
    if (empty()) return std::nullopt;
    return std::move(waiting_.extract(waiting_.begin()).mapped());
  }
  bool empty() const final { return waiting_.empty(); }

  std::vector<Split> Waiting() const final {
    std::vector<Split> splits;
    for (const auto& [rank, split] : waiting_) splits.push_back(split);
    return splits;
  }

 protected:
  std::multimap<int64_t, Split> waiting_;
};

class SimpleAssigner final : public RankingAssigner {
 public:
  void Add(WaitingSplit split, bool is_returned) override {
    waiting_.emplace(is_returned ? 0 : 1, std::move(split.split));
  }
};

class EventTimeAssigner final : public RankingAssigner {
 public:
  void Add(WaitingSplit split, bool /*is_returned*/) override {
    waiting_.emplace(split.earliest_millis, std::move(split.split));
  }
  int64_t WatermarkHold() const override {
    return empty() ? kMaxTime : std::max(waiting_.begin()->first, kMinTime + 1) - 1;
  }
};

class LocalityAssigner final : public SplitAssigner {
 public:
  explicit LocalityAssigner(int readers) : queues_(readers), last_files_(readers) {}

  void Add(WaitingSplit split, bool is_returned) override {
    const auto last = std::ranges::find(last_files_, split.file);
    Queue& queue = queues_[last != last_files_.end() ? last - last_files_.begin()
                                                     : HashBytes(split.file) % queues_.size()];
    queue.insert(is_returned ? queue.begin() : queue.end(), std::move(split));
  }

  std::optional<Split> Next(int reader) override {
    Queue& own = queues_[reader];
    if (own.empty()) TakeOver(own);
    if (own.empty()) return std::nullopt;
    WaitingSplit next = std::move(own.front());
    own.pop_front();
    last_files_[reader] = std::move(next.file);
    return std::move(next.split);
  }

  bool empty() const override { return std::ranges::all_of(queues_, &Queue::empty); }

  std::vector<Split> Waiting() const override {
    std::vector<Split> splits;
    for (const Queue& queue : queues_) {
      for (const WaitingSplit& each : queue) splits.push_back(each.split);
    }
    return splits;
  }

 private:
  using Queue = std::deque<WaitingSplit>;

  // The last file of the longest queue, but no more than half of that queue.
  void TakeOver(Queue& own) {
    Queue& longest = *std::ranges::max_element(queues_, {}, &Queue::size);
    while (longest.size() > own.size() && (own.empty() || longest.back().file == own[0].file)) {
      own.push_front(std::move(longest.back()));
      longest.pop_back();
    }
  }

  std::vector<Queue> queues_;
  std::vector<std::string> last_files_;
};

}  // namespace

std::unique_ptr<SplitAssigner> MakeSimpleAssigner() { return std::make_unique<SimpleAssigner>(); }

std::unique_ptr<SplitAssigner> MakeEventTimeAssigner() {
  return std::make_unique<EventTimeAssigner>();
}

std::unique_ptr<SplitAssigner> MakeLocalityAssigner(int readers) {
  return std::make_unique<LocalityAssigner>(readers);
}

}  // namespace moulin
