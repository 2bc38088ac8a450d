#include "runtime/exchange.h"

#include <algorithm>

#include "base/bytes.h"
#include "data/row_codec.h"
#include "state/key_group.h"

namespace moulin {
namespace {

constexpr int64_t kGateBytes = 4 << 20;
// Counted for every element, so that empty ones can't pile up without bound.
constexpr int64_t kElementOverheadBytes = 256;

}  // namespace

class InputGate::MemoryChannel final : public Channel {
 public:
  MemoryChannel(std::shared_ptr<InputGate> gate, size_t sender)
      : gate_(std::move(gate)), queue_(gate_->queues_[sender]) {}

  void Send(StreamElement element) override {
    const auto* batch = std::get_if<Batch>(&element);
    const int64_t bytes = kElementOverheadBytes + (batch != nullptr ? batch->ByteSize() : 0);
    std::unique_lock lock(gate_->mutex_);
    const bool was_empty = queue_.elements.empty();
    queue_.elements.emplace_back(std::move(element), bytes);
    queue_.bytes += bytes;
    gate_->charge_.Add(bytes);
    lock.unlock();
    if (was_empty) gate_->executor_.Wake(gate_->receiver_);
  }

  bool Full() const override {
    const std::lock_guard lock(gate_->mutex_);
    return queue_.bytes >= gate_->queue_limit_bytes_;
  }

 private:
  std::shared_ptr<InputGate> gate_;
  Queue& queue_;
};

InputGate::InputGate(Executor& executor, MemoryBudget& budget, Executor::Id receiver,
                     const std::vector<Executor::Id>& senders)
    : executor_(executor),
      receiver_(receiver),
      queue_limit_bytes_(kGateBytes / std::ssize(senders)),
      queues_(senders.size()),
      charge_(budget),
      watermarks_(senders.size()) {
  for (size_t i = 0; i < senders.size(); ++i) queues_[i].sender = senders[i];
}

std::unique_ptr<Channel> InputGate::OpenChannel(size_t sender) {
  return std::make_unique<MemoryChannel>(shared_from_this(), sender);
}

std::optional<StreamElement> InputGate::Pop(Queue& queue) {
  std::unique_lock lock(mutex_);
  if (queue.elements.empty()) return std::nullopt;
  auto [element, bytes] = std::move(queue.elements.front());
  queue.elements.pop_front();
  const bool makes_room =
      queue.bytes >= queue_limit_bytes_ && queue.bytes - bytes < queue_limit_bytes_;
  queue.bytes -= bytes;
  charge_.Add(-bytes);
  lock.unlock();
  if (makes_room) executor_.Wake(queue.sender);
  return std::move(element);
}

std::optional<StreamElement> InputGate::Poll() {
  for (size_t tried = 0; tried < queues_.size(); ++tried) {
    const size_t index = next_queue_;
    next_queue_ = (next_queue_ + 1) % queues_.size();
    Queue& queue = queues_[index];
    while (!queue.at_barrier) {
      std::optional<StreamElement> element = Pop(queue);
      if (!element) break;
      if (std::holds_alternative<Batch>(*element)) return element;
      if (const auto* watermark = std::get_if<Watermark>(&*element)) {
        if (watermarks_.Update(index, *watermark)) return watermarks_.merged();
      } else if (std::holds_alternative<EndOfData>(*element)) {
        const bool changed = watermarks_.End(index);
        if (watermarks_.all_ended()) return element;
        if (changed) return watermarks_.merged();
      } else {
        queue.at_barrier = true;
        ++barriers_;
      }
    }
  }
  return std::nullopt;
}

void InputGate::Release() {
  for (Queue& queue : queues_) queue.at_barrier = false;
  barriers_ = 0;
}

ExchangeWriter::ExchangeWriter(std::vector<std::unique_ptr<Channel>> channels,
                               std::vector<int> keys, int subtask, int batch_rows)
    : channels_(std::move(channels)),
      keys_(std::move(keys)),
      subtask_(subtask),
      batch_rows_(batch_rows),
      rows_by_channel_(channels_.size()) {}

void ExchangeWriter::Write(const StreamElement& element) {
  const auto* batch = std::get_if<Batch>(&element);
  if (batch == nullptr) {
    Flush();
    for (const auto& channel : channels_) channel->Send(element);
  } else if (keys_.empty() || channels_.size() == 1) {
    channels_[subtask_ % channels_.size()]->Send(element);
  } else {
    Scatter(*batch);
  }
}

void ExchangeWriter::Scatter(const Batch& batch) {
  while (partial_.size() < channels_.size()) partial_.push_back(BatchBuilder::Like(batch));
  const Column keys = EncodeRows(Pick(batch.columns, keys_), batch.rows);
  const int parallelism = static_cast<int>(channels_.size());
  for (int row = 0; row < batch.rows; ++row) {
    rows_by_channel_[OwnerOf(KeyGroupOf(HashBytes(keys.BytesAt(row))), parallelism)].push_back(row);
  }
  for (size_t i = 0; i < channels_.size(); ++i) {
    if (rows_by_channel_[i].empty()) continue;
    partial_[i].Append(batch, rows_by_channel_[i]);
    rows_by_channel_[i].clear();
    if (partial_[i].rows() * 4 >= batch_rows_ * 3) channels_[i]->Send(partial_[i].Finish());
  }
}

void ExchangeWriter::Flush() {
  for (size_t i = 0; i < partial_.size(); ++i) {
    if (partial_[i].rows() > 0) channels_[i]->Send(partial_[i].Finish());
  }
}

bool ExchangeWriter::Full() const {
  return std::ranges::any_of(channels_, [](const auto& channel) { return channel->Full(); });
}

}  // namespace moulin
