#include "runtime/blocking_exchange.h"

namespace moulin {
namespace {

class BlockingChannel final : public Channel {
 public:
  BlockingChannel(std::shared_ptr<PartitionedBatches> output, int receiver)
      : output_(std::move(output)), receiver_(receiver) {}

  void Send(StreamElement element) override {
    if (auto* batch = std::get_if<Batch>(&element)) output_->Append(receiver_, std::move(*batch));
  }
  bool Full() const override { return false; }
  bool pipelined() const override { return false; }

 private:
  std::shared_ptr<PartitionedBatches> output_;
  int receiver_;
};

class BlockingGate final : public InputGate {
 public:
  explicit BlockingGate(PartitionReader reader) : reader_(std::move(reader)) {}

  std::optional<StreamElement> Poll() override {
    if (ended_) return std::nullopt;
    if (std::optional<Batch> batch = reader_.Next()) return std::move(*batch);
    ended_ = true;
    return EndOfData{};
  }
  bool Aligned() const override { return ended_; }
  void Release() override {}

 private:
  PartitionReader reader_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Channel> MakeBlockingChannel(std::shared_ptr<PartitionedBatches> output,
                                             int receiver) {
  return std::make_unique<BlockingChannel>(std::move(output), receiver);
}

std::shared_ptr<InputGate> MakeBlockingGate(
    std::vector<std::shared_ptr<const PartitionedBatches>> outputs,
    const SubtaskContext& receiver) {
  return std::make_shared<BlockingGate>(
      PartitionReader(std::move(outputs), receiver.subtask, receiver.batch_rows));
}

}  // namespace moulin
