#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/memory_budget.h"
#include "runtime/executor.h"
#include "runtime/stream_element.h"

namespace moulin {

// The sending end of the way from one subtask to another.
class Channel {
 public:
  virtual ~Channel() = default;
  // Never waits, so a barrier is never stuck behind a full channel.
  virtual void Send(StreamElement element) = 0;
  // While this holds, the sender should make no more rows. It is woken when there is room.
  virtual bool Full() const = 0;
};

// The receiving end of one edge in one subtask, with a queue in memory for each sender. It merges
// their watermarks and aligns their barriers.
class InputGate : public std::enable_shared_from_this<InputGate> {
 public:
  InputGate(Executor& executor, MemoryBudget& budget, Executor::Id receiver,
            const std::vector<Executor::Id>& senders);

  std::unique_ptr<Channel> OpenChannel(size_t sender);

  // A batch, a changed watermark, or, once every sender has ended, EndOfData. A sender whose
  // barrier has come is not read again until Release.
  std::optional<StreamElement> Poll();
  bool Aligned() const { return barriers_ == queues_.size(); }
  void Release();

 private:
  class MemoryChannel;
  struct Queue {
    Executor::Id sender;
    std::deque<std::pair<StreamElement, int64_t>> elements;  // with their sizes in bytes
    int64_t bytes = 0;
    bool at_barrier = false;
  };

  std::optional<StreamElement> Pop(Queue& queue);

  Executor& executor_;
  const Executor::Id receiver_;
  const int64_t queue_limit_bytes_;
  mutable std::mutex mutex_;  // guards the elements, their bytes and the charge
  std::vector<Queue> queues_;
  MemoryCharge charge_;
  WatermarkMerger watermarks_;
  size_t barriers_ = 0;
  size_t next_queue_ = 0;
};

// The sending end of one edge in one subtask. It splits batches by key, and fills the small parts
// up again.
class ExchangeWriter {
 public:
  // With no keys, all rows go to channel `subtask`, modulo their number.
  ExchangeWriter(std::vector<std::unique_ptr<Channel>> channels, std::vector<int> keys, int subtask,
                 int batch_rows);

  // Anything but a batch goes to every channel, after the rows before it.
  void Write(const StreamElement& element);
  // Sends the batches that are not yet full.
  void Flush();
  bool Full() const;

 private:
  void Scatter(const Batch& batch);

  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<int> keys_;
  int subtask_;
  int batch_rows_;
  std::vector<BatchBuilder> partial_;
  std::vector<RowList> rows_by_channel_;
};

}  // namespace moulin
