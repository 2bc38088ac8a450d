#include "runtime/source_runner.h"

#include <algorithm>

namespace moulin {

SourceRunner::SourceRunner(const SourceNode& node, const SubtaskContext& context)
    : node_(node),
      clock_(context.environment.clock),
      reader_(node.source->CreateReader(context)),
      projection_(node.make_projection ? node.make_projection(context) : nullptr),
      next_watermark_millis_(clock_.NowMillis() + node.watermark_interval.count()) {}

bool SourceRunner::TakeSplitRequest() {
  if (split_requested_ || status_.exhausted || !reader_->WantsSplit()) return false;
  return split_requested_ = true;
}

void SourceRunner::AddSplit(Split split) {
  split_requested_ = false;
  splits_[split.id];
  reader_->AddSplit(std::move(split));
}

bool SourceRunner::Poll(std::deque<StreamElement>& out) {
  if (ended_) return false;
  if (splits_.empty() && status_.exhausted) {
    emitted_ = {kMaxTime};
    out.emplace_back(EndOfData{});
    return ended_ = true;
  }
  const ReadResult result = splits_.empty() ? ReadResult{} : reader_->Read();
  const int64_t now = clock_.NowMillis();
  retry_at_millis_ = result.retry_at_millis;
  if (result.split_id.empty()) {
    for (auto& [id, split] : splits_)
      split.starved_since_millis = std::min(split.starved_since_millis, now);
  } else {
    SplitTimes& split = splits_.at(result.split_id);
    if (result.batch.rows > 0) EmitRows(result.batch, split, out);
    if (result.split_finished) {
      finished_watermark_ = std::max(finished_watermark_, split.watermark);
      splits_.erase(result.split_id);
    }
  }
  if (now >= next_watermark_millis_) {
    next_watermark_millis_ = now + node_.watermark_interval.count();
    EmitWatermark(out);
  }
  return !result.split_id.empty() || !out.empty();
}

void SourceRunner::EmitRows(const Batch& read, SplitTimes& split, std::deque<StreamElement>& out) {
  rows_read_ += read.rows;
  split.starved_since_millis = kMaxTime;
  if (emitted_.idle) EmitWatermark(out);
  const Batch batch = projection_ ? projection_->Project(read) : read;
  const std::optional<Column> watermarks =
      projection_ ? projection_->Watermarks(batch) : std::nullopt;
  int emitted_rows = 0;
  for (int row = 0; watermarks && row < batch.rows; ++row) {
    if (watermarks->At<int64_t>(row) <= split.watermark || watermarks->IsNull(row)) continue;
    split.watermark = watermarks->At<int64_t>(row);
    if (!node_.watermark_on_event) continue;
    out.emplace_back(batch.Slice(emitted_rows, row + 1 - emitted_rows));
    emitted_rows = row + 1;
    EmitWatermark(out);
  }
  if (emitted_rows < batch.rows)
    out.emplace_back(batch.Slice(emitted_rows, batch.rows - emitted_rows));
}

Watermark SourceRunner::Current() const {
  const int64_t timeout = node_.idle_timeout.count();
  const int64_t idle_before = timeout > 0 ? clock_.NowMillis() - timeout : kMinTime;
  int64_t lowest_active = kMaxTime;
  int64_t highest = finished_watermark_;
  for (const auto& [id, split] : splits_) {
    highest = std::max(highest, split.watermark);
    if (split.starved_since_millis > idle_before)
      lowest_active = std::min(lowest_active, split.watermark);
  }
  const int64_t lowest = std::min(lowest_active, status_.watermark_hold);
  const bool idle = lowest == kMaxTime;
  return {std::max(emitted_.millis, idle ? highest : lowest), idle};
}

void SourceRunner::EmitWatermark(std::deque<StreamElement>& out) {
  const Watermark current = Current();
  if (std::exchange(emitted_, current) != current) out.emplace_back(current);
}

int64_t SourceRunner::NextPollMillis() const {
  if (ended_) return kMaxTime;
  const bool may_go_idle = node_.idle_timeout.count() > 0 && !emitted_.idle;
  const bool watermark_due = may_go_idle || Current() != emitted_;
  return std::min(retry_at_millis_, watermark_due ? next_watermark_millis_ : kMaxTime);
}

}  // namespace moulin
