#include <algorithm>
#include <deque>
#include <set>

#include "base/bytes.h"
#include "connectors/filesystem/file_scan.h"
#include "connectors/filesystem/file_split.h"

namespace moulin {
namespace {

constexpr std::string_view kFormat = "file-enumerator";
constexpr int kVersion = 1;

class FileEnumerator final : public SplitEnumerator {
 public:
  FileEnumerator(std::shared_ptr<const FileScan> scan, const SubtaskContext& context,
                 const std::optional<std::string>& state)
      : scan_(std::move(scan)), context_(context) {
    if (state) {
      Restore(*state);
    } else {
      Discover(/*is_first=*/true);
    }
  }

  std::optional<Split> Next(int /*reader*/) override {
    if (waiting_.empty() && scan_->monitor_interval &&
        context_.environment.clock.NowMillis() >= next_listing_millis_) {
      Discover(/*is_first=*/false);
    }
    if (waiting_.empty()) return std::nullopt;
    Split split = std::move(waiting_.front());
    waiting_.pop_front();
    returned_count_ = std::max(returned_count_ - 1, 0);
    return split;
  }

  void AddBack(Split split) override {
    waiting_.insert(waiting_.begin() + returned_count_++, std::move(split));
  }

  bool Exhausted() const override { return waiting_.empty() && !scan_->monitor_interval; }
  int64_t WatermarkHold() const override { return waiting_.empty() ? kMaxTime : kMinTime; }

  std::string Snapshot() const override {
    ByteWriter writer;
    writer.Int(std::ssize(waiting_));
    for (const Split& split : waiting_) writer.Bytes(split.id).Bytes(split.state);
    for (const std::string& path : known_paths_) writer.Bytes(path);
    return Seal(kFormat, kVersion, writer.Finish());
  }

 private:
  void Restore(const std::string& state) {
    ByteReader reader(Unseal(kFormat, kVersion, state, scan_->table.root).payload);
    for (int64_t count = reader.Int(); count > 0; --count) {
      waiting_.push_back({std::string(reader.Bytes()), std::string(reader.Bytes())});
    }
    while (!reader.AtEnd()) known_paths_.emplace(reader.Bytes());
  }

  void Discover(bool is_first) {
    std::vector<FileInfo> files = scan_->ListFiles(context_.environment, is_first);
    if (scan_->monitor_interval) {
      std::erase_if(files, [&](auto& file) { return !known_paths_.insert(file.path).second; });
      next_listing_millis_ =
          context_.environment.clock.NowMillis() + scan_->monitor_interval->count();
    }
    int64_t total_bytes = 0;
    for (const FileInfo& file : files) total_bytes += file.size;
    // No smaller than a reader's share, since a split that waits holds the watermark back.
    const int64_t split_bytes =
        std::max(total_bytes / context_.parallelism, scan_->min_split_bytes);
    for (const FileInfo& file : files) {
      const int64_t count = (file.size + split_bytes / 2) / split_bytes;
      AddSplits(file, count > 1 && scan_->input->CanSplit(file.path) ? count : 1);
    }
  }

  void AddSplits(const FileInfo& file, int64_t count) {
    const int64_t step = file.size / count;
    for (int64_t i = 0; i < count; ++i) {
      const FileSlice slice{file.path, i * step,
                            i + 1 < count ? (i + 1) * step : FileSlice::kToEnd};
      waiting_.push_back(FileSplit{slice, file.size, file.modified_millis}.Encode());
    }
  }

  std::shared_ptr<const FileScan> scan_;
  SubtaskContext context_;
  std::deque<Split> waiting_;
  // How many at the front were added back.
  int returned_count_ = 0;
  std::set<std::string> known_paths_;
  int64_t next_listing_millis_ = kMinTime;
};

}  // namespace

std::unique_ptr<SplitEnumerator> MakeFileEnumerator(std::shared_ptr<const FileScan> scan,
                                                    const SubtaskContext& context,
                                                    const std::optional<std::string>& state) {
  return std::make_unique<FileEnumerator>(std::move(scan), context, state);
}

}  // namespace moulin
