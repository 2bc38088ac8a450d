#include "plan/one_row_source.h"

namespace moulin {
namespace {

constexpr const char* kSplitId = "row";

class OneRowEnumerator final : public SplitEnumerator {
 public:
  explicit OneRowEnumerator(bool waiting) : waiting_(waiting) {}

  std::optional<Split> Next(int /*reader*/) override {
    return std::exchange(waiting_, false) ? std::optional(Split{kSplitId}) : std::nullopt;
  }
  void AddBack(Split /*split*/) override { waiting_ = true; }
  bool Exhausted() const override { return !waiting_; }
  int64_t WatermarkHold() const override { return waiting_ ? kMinTime : kMaxTime; }
  std::string Snapshot() const override { return waiting_ ? kSplitId : ""; }

 private:
  bool waiting_;
};

class OneRowReader final : public SourceReader {
 public:
  bool WantsSplit() const override { return splits_.empty(); }
  void AddSplit(Split split) override { splits_ = {std::move(split)}; }
  ReadResult Read() override {
    splits_.clear();
    return {kSplitId, Batch{.rows = 1}, /*split_finished=*/true};
  }
  std::vector<Split> Snapshot() const override { return splits_; }

 private:
  std::vector<Split> splits_;
};

class OneRowSource final : public Source {
 public:
  bool bounded() const override { return true; }
  bool single_reader() const override { return true; }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(
      const SubtaskContext& /*context*/, const std::optional<std::string>& state) const override {
    return std::make_unique<OneRowEnumerator>(!state || !state->empty());
  }
  std::unique_ptr<SourceReader> CreateReader(const SubtaskContext& /*context*/) const override {
    return std::make_unique<OneRowReader>();
  }
};

}  // namespace

std::shared_ptr<const Source> MakeOneRowSource() { return std::make_shared<OneRowSource>(); }

}  // namespace moulin
