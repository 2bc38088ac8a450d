#include "formats/text/text_file.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/byte_stream.h"
#include "formats/text/landmark.h"

namespace moulin {
namespace {

// A block and its token index stay in the processor's cache from the read to the last parse.
constexpr size_t kBlockBytes = 128 << 10;
constexpr int64_t kMaxBatchBytes = 8 << 20;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// "path:line:column". Lines are counted only now, so no reader has to know where in them it began.
std::string Locate(Storage& storage, const std::string& path, int64_t offset) {
  ByteStream stream(storage, path, 0);
  std::string block(kBlockBytes, '\0');
  int64_t line = 1;
  size_t column = 1;
  for (bool is_first = true; offset > 0; is_first = false) {
    const size_t count = stream.Read(block.data(), std::min<size_t>(offset, block.size()));
    if (count == 0) break;
    offset -= static_cast<int64_t>(count);
    std::string_view text(block.data(), count);
    if (is_first && text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    if (const size_t last = text.rfind('\n'); last != std::string_view::npos) {
      line += std::ranges::count(text, '\n');
      column = 1;
      text.remove_prefix(last + 1);
    }
    column += CountCodePoints(text);
  }
  return fmt::format("{}:{}:{}", path, line, column);
}

[[noreturn]] void FailChanged(const std::string& path, int64_t offset) {
  throw UserError(
      "'{}' has changed before byte {}, where reading is to resume or to end. Put that part back "
      "as it was, or start over with --fresh.",
      path, offset);
}

class TextReader final : public FileReader {
 public:
  TextReader(Storage& storage, const FileSlice& slice, std::unique_ptr<RecordDecoder> decoder,
             TextFileTraits traits)
      : storage_(storage),
        slice_(slice),
        decoder_(std::move(decoder)),
        buffer_offset_(std::max<int64_t>(FirstOffset(slice) - kLandmarkBytes, 0)),
        stream_(storage, slice.path, buffer_offset_) {
    const size_t lead = FirstOffset(slice) - buffer_offset_;
    while (size_ < lead + kByteOrderMark.size() && Fill()) continue;
    cursor_ = std::min(lead, size_);
    if (slice.resume_at) {
      CheckUnchanged(*slice.resume_at);
    } else if (traits.is_utf8 && slice.begin <= std::ssize(kByteOrderMark) && HasByteOrderMark()) {
      cursor_ = kByteOrderMark.size();
    } else {
      SkipToLineStart();
    }
  }

  std::optional<Batch> Next(int max_rows) override {
    const int64_t first_offset = offset();
    size_t wanted = max_rows;
    while (wanted > 0 && offset() - first_offset < kMaxBatchBytes && FrameRecords(wanted)) {
      if (const auto bad = decoder_->Decode(records_)) Fail(OffsetOf(bad->where), bad->reason);
      wanted -= records_.size();
    }
    if (offset() == first_offset) return std::nullopt;
    return decoder_->Finish();
  }

  FilePosition position() const override {
    const size_t count = std::min<size_t>(cursor_, kLandmarkBytes);
    return {offset(), buffer_.substr(cursor_ - count, count)};
  }

 private:
  static int64_t FirstOffset(const FileSlice& slice) {
    return slice.resume_at ? slice.resume_at->offset : slice.begin;
  }

  int64_t offset() const { return buffer_offset_ + static_cast<int64_t>(cursor_); }
  int64_t OffsetOf(const char* byte) const { return buffer_offset_ + (byte - buffer_.data()); }
  std::string_view unread() const { return {buffer_.data() + cursor_, size_ - cursor_}; }

  [[noreturn]] void Fail(int64_t where, std::string_view reason) const {
    throw DataError("{}: {}", Locate(storage_, slice_.path, where), reason);
  }

  void CheckUnchanged(const FilePosition& expected) const {
    if (offset() == expected.offset && position().fingerprint == expected.fingerprint) return;
    FailChanged(slice_.path, expected.offset);
  }

  bool HasByteOrderMark() const {
    const std::string_view start(buffer_.data(), size_);
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
      Fail(0, "The file is in UTF-16. Convert it to UTF-8.");
    }
    return start.starts_with(kByteOrderMark);
  }

  // The line that the slice begins inside belongs to the slice before.
  void SkipToLineStart() {
    while (cursor_ > 0 && buffer_[cursor_ - 1] != '\n' && (cursor_ < size_ || Fill())) {
      cursor_ += std::min(unread().find('\n'), unread().size() - 1) + 1;
    }
  }

  // Moves past up to `limit` records, which it leaves in `records_`. False if there are none.
  bool FrameRecords(size_t limit) {
    records_.clear();
    if (offset() >= slice_.end) return false;
    size_t taken = 0;
    while ((taken = decoder_->Frame(unread(), limit, records_)) == 0) {
      if (unread().size() > kMaxRecordBytes) {
        Fail(offset(), fmt::format("The record is over {} MB long.", kMaxRecordBytes >> 20));
      }
      if (Fill()) continue;
      if (unread().empty()) return false;
      // A quote was left open. The decoder says so, or skips the record if it was told to.
      taken = unread().size();
      records_.push_back(unread().substr(0, taken - 1));
      break;
    }
    cursor_ += taken;
    while (!records_.empty() && OffsetOf(records_.back().data()) >= slice_.end) {
      cursor_ = records_.back().data() - buffer_.data();
      records_.pop_back();
    }
    return true;
  }

  // Reads on, ending the file with a line feed if it lacks one. False if there is no more.
  bool Fill() {
    if (at_end_) return false;
    const size_t dropped = cursor_ - std::min<size_t>(cursor_, kLandmarkBytes);
    if (dropped > 0) std::memmove(buffer_.data(), buffer_.data() + dropped, size_ - dropped);
    buffer_offset_ += static_cast<int64_t>(dropped);
    cursor_ -= dropped;
    size_ -= dropped;
    // Doubling keeps the repeated framing of one long record linear.
    const size_t wanted_size = size_ + std::max(kBlockBytes, size_ - cursor_);
    if (buffer_.size() < wanted_size + kRecordPadding) buffer_.resize(wanted_size + kRecordPadding);
    const size_t old_size = size_;
    while (size_ < wanted_size && !at_end_) {
      const size_t count = stream_.Read(buffer_.data() + size_, wanted_size - size_);
      size_ += count;
      at_end_ = count == 0;
    }
    const std::string_view text(buffer_.data(), size_);
    const bool is_blank = text.empty() || text == kByteOrderMark;
    if (at_end_ && !is_blank && !text.ends_with('\n')) buffer_[size_++] = '\n';
    return size_ > old_size;
  }

  Storage& storage_;
  FileSlice slice_;
  std::unique_ptr<RecordDecoder> decoder_;
  int64_t buffer_offset_;
  ByteStream stream_;
  std::string buffer_;
  size_t size_ = 0;
  size_t cursor_ = 0;
  bool at_end_ = false;
  std::vector<std::string_view> records_;
};

// The slice with its offsets as they are in the file now.
FileSlice FollowEdits(Storage& storage, FileSlice slice) {
  const auto follow = [&](int64_t& offset, const std::string& landmark) {
    if (landmark.empty() || CompressionOfPath(slice.path)) return;
    const std::optional<int64_t> found = FindLandmark(*storage.Open(slice.path), offset, landmark);
    if (!found) FailChanged(slice.path, offset);
    offset = *found;
  };
  if (slice.resume_at) {
    follow(slice.resume_at->offset, slice.resume_at->fingerprint);
  } else {
    follow(slice.begin, slice.begin_mark);
  }
  follow(slice.end, slice.end_mark);
  return slice;
}

class TextInputFormat final : public InputFormat {
 public:
  TextInputFormat(MakeDecoder make_decoder, TextFileTraits traits)
      : make_decoder_(std::move(make_decoder)), traits_(traits) {
    make_decoder_();  // A decoder refuses a schema or options as it is made.
  }

  bool CanSplit(Storage& /*storage*/, const std::string& path) const override {
    return traits_.splits_at_lines && !CompressionOfPath(path);
  }

  void MarkBounds(Storage& storage, FileSlice& slice) const override {
    if (slice.begin > 0) slice.begin_mark = ReadLandmark(*storage.Open(slice.path), slice.begin);
    if (slice.end != FileSlice::kToEnd)
      slice.end_mark = ReadLandmark(*storage.Open(slice.path), slice.end);
  }

  std::unique_ptr<FileReader> Open(Storage& storage, const FileSlice& slice) const override {
    return std::make_unique<TextReader>(storage, FollowEdits(storage, slice), make_decoder_(),
                                        traits_);
  }

 private:
  MakeDecoder make_decoder_;
  TextFileTraits traits_;
};

class TextWriter final : public FileWriter {
 public:
  TextWriter(std::unique_ptr<OutputFile> file, std::unique_ptr<RecordEncoder> encoder)
      : file_(std::move(file)), encoder_(std::move(encoder)) {}

  void Write(const Batch& batch) override {
    encoder_->Encode(batch, buffer_);
    if (buffer_.size() >= kBlockBytes) Drain();
  }
  int64_t size_bytes() const override { return written_bytes_ + std::ssize(buffer_); }
  int64_t buffered_bytes() const override { return static_cast<int64_t>(buffer_.capacity()); }
  void Flush() override {
    Drain();
    buffer_.shrink_to_fit();
  }
  void Close() override {
    Drain();
    file_->Close();
  }

 private:
  void Drain() {
    file_->Append(buffer_);
    written_bytes_ += std::ssize(buffer_);
    buffer_.clear();
  }

  std::unique_ptr<OutputFile> file_;
  std::unique_ptr<RecordEncoder> encoder_;
  std::string buffer_;
  int64_t written_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const InputFormat> TextInput(MakeDecoder make_decoder, TextFileTraits traits) {
  return std::make_shared<TextInputFormat>(std::move(make_decoder), traits);
}

OutputFormat TextOutput(MakeEncoder make_encoder) {
  make_encoder();  // An encoder refuses a schema or options as it is made.
  return [make_encoder = std::move(make_encoder)](std::unique_ptr<OutputFile> file) {
    return std::make_unique<TextWriter>(std::move(file), make_encoder());
  };
}

}  // namespace moulin
