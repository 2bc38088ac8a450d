#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "runtime/job_graph.h"
#include "runtime/messages.h"
#include "runtime/stream_element.h"

namespace moulin {

// Drives one subtask's reader, and makes its watermarks split by split.
class SourceRunner {
 public:
  SourceRunner(const SourceNode& node, const SubtaskContext& context);

  // True once for each split that should be asked for.
  bool TakeSplitRequest();
  void AddSplit(Split split);
  void SetStatus(const SourceStatus& status) { status_ = status; }

  // Reads once, adding what comes of it to `out`. Returns false if there was nothing to do.
  bool Poll(std::deque<StreamElement>& out);
  // When to poll again, after a poll that found nothing.
  int64_t NextPollMillis() const;

  bool ended() const { return ended_; }
  int64_t rows_read() const { return rows_read_; }
  int64_t watermark() const { return emitted_.millis; }
  NodeSnapshot Snapshot() const {
    return {.watermark = emitted_.millis, .splits = reader_->Snapshot()};
  }

 private:
  struct SplitTimes {
    int64_t watermark = kMinTime;
    // Since when the reader has had nothing for it. A backlog is never idleness.
    int64_t starved_since_millis = kMaxTime;
  };

  void EmitRows(const Batch& read, SplitTimes& split, std::deque<StreamElement>& out);
  Watermark Current() const;
  void EmitWatermark(std::deque<StreamElement>& out);

  const SourceNode& node_;
  const Clock& clock_;
  std::unique_ptr<SourceReader> reader_;
  std::unique_ptr<SourceProjection> projection_;
  std::map<std::string, SplitTimes> splits_;
  SourceStatus status_;
  int64_t finished_watermark_ = kMinTime;  // the highest of the splits that were read to the end
  Watermark emitted_;
  int64_t next_watermark_millis_;
  int64_t retry_at_millis_ = kMaxTime;
  int64_t rows_read_ = 0;
  bool split_requested_ = false;
  bool ended_ = false;
};

}  // namespace moulin
