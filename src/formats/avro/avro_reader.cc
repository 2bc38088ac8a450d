#include <algorithm>

#include "base/error.h"
#include "formats/avro/avro_block.h"
#include "formats/avro/avro_decoder.h"
#include "formats/avro/avro_file.h"

namespace moulin {
namespace {

constexpr size_t kWindowBytes = 256 << 10;
constexpr size_t kMaxLongBytes = 10;
constexpr int64_t kMaxBatchBytes = 8 << 20;

// Reads a file from front to back, with few requests.
class FileWindow {
 public:
  explicit FileWindow(std::unique_ptr<InputFile> file) : file_(std::move(file)) {}

  int64_t size() const { return file_->size(); }
  int64_t offset() const { return offset_; }

  void Skip(int64_t count) {
    if (count < 0 || count > size() - offset_) throw DataError("The Avro file is cut short.");
    offset_ += count;
  }
  // The bytes last until the next call.
  std::string_view Take(int64_t count) {
    if (count > static_cast<int64_t>(kMaxAvroBlockBytes)) {
      throw DataError("An Avro block is over {} bytes.", kMaxAvroBlockBytes);
    }
    const int64_t begin = offset_;
    Skip(count);
    return View(begin, count);
  }
  int64_t TakeLong() {
    const std::string_view bytes = View(offset_, std::min<size_t>(kMaxLongBytes, size() - offset_));
    AvroCursor cursor(bytes);
    const int64_t value = cursor.Long();
    offset_ += cursor.here() - bytes.data();
    return value;
  }

 private:
  std::string_view View(int64_t begin, size_t count) {
    if (begin - buffer_offset_ + count > buffer_.size()) {
      buffer_offset_ = begin;
      buffer_.resize(std::min<size_t>(count + kWindowBytes, size() - begin));
      if (file_->ReadAt(begin, buffer_.data(), buffer_.size()) < buffer_.size()) {
        throw DataError("The file has shrunk while it was read.");
      }
    }
    return std::string_view(buffer_).substr(begin - buffer_offset_, count);
  }

  std::unique_ptr<InputFile> file_;
  int64_t offset_ = 0;
  std::string buffer_;
  int64_t buffer_offset_ = 0;
};

class AvroFileReader final : public FileReader {
 public:
  AvroFileReader(Storage& storage, FileSlice slice, const ParquetFields& wanted)
      : slice_(std::move(slice)),
        file_(storage.Open(slice_.path)),
        rows_(AvroDecoder::RowTypeOf(wanted)) {
    try {
      if (slice_.resume_at) {
        first_wanted_row_ = slice_.resume_at->offset;
        if (slice_.resume_at->fingerprint != position().fingerprint) {
          throw UserError(
              "The file has changed since it was partly read. Start over with --fresh.");
        }
      }
      ReadHeader();
      decoder_.emplace(schema_, wanted, rows_);
    } catch (const Error& error) {
      throw error.Within(slice_.path);
    }
  }

  std::optional<Batch> Next(int max_rows) override {
    try {
      for (int64_t bytes = 0; rows_.size() < max_rows && bytes < kMaxBatchBytes;) {
        if (next_row_ == block_end_row_ && !StartBlock()) break;
        const char* start = cursor_.here();
        decoder_->Read(cursor_);
        bytes += cursor_.here() - start;
        if (next_row_ + 1 == block_end_row_ && !cursor_.AtEnd()) {
          AvroCursor::Fail("a block goes on after its last record");
        }
        ++next_row_;
      }
    } catch (const Error& error) {
      throw error.Within(fmt::format("{}: row {}", slice_.path, next_row_ + 1));
    }
    if (rows_.size() == 0) return std::nullopt;
    const Column rows = rows_.Finish();
    return Batch{.rows = rows.size(), .columns = rows.children()};
  }

  FilePosition position() const override {
    return {std::max(next_row_, first_wanted_row_), std::to_string(file_.size())};
  }

 private:
  void ReadHeader() {
    if (file_.size() < std::ssize(kAvroMagic) || file_.Take(kAvroMagic.size()) != kAvroMagic) {
      throw DataError("It is not an Avro file.");
    }
    AvroMetadata metadata = {{"avro.codec", "null"}};
    while (int64_t count = file_.TakeLong()) {
      if (count < 0) {
        count = -count;
        file_.TakeLong();  // the entries' size in bytes
      }
      for (; count > 0; --count) {
        const std::string key(file_.Take(file_.TakeLong()));
        metadata[key] = file_.Take(file_.TakeLong());
      }
    }
    codec_ = metadata["avro.codec"];
    schema_ = AvroSchema::Parse(metadata["avro.schema"]);
    sync_marker_ = file_.Take(kAvroSyncBytes);
  }

  // The blocks before the slice are only counted.
  bool StartBlock() {
    while (file_.offset() < std::min(file_.size(), slice_.end)) {
      const bool is_in_slice = file_.offset() >= slice_.begin;
      const int64_t count = file_.TakeLong();
      const int64_t size = file_.TakeLong();
      if (count < 0 || count > AvroCursor::MaxItems(kMaxAvroBlockBytes)) FailCount();
      block_end_row_ = next_row_ + count;
      const bool is_wanted = is_in_slice && block_end_row_ > first_wanted_row_;
      if (is_wanted) {
        block_ = DecompressAvroBlock(codec_, file_.Take(size));
      } else {
        file_.Skip(size);
      }
      if (file_.Take(kAvroSyncBytes) != sync_marker_) {
        AvroCursor::Fail("a block does not end with the file's marker");
      }
      if (!is_wanted) {
        next_row_ = block_end_row_;
        continue;
      }
      if (count > AvroCursor::MaxItems(block_.size()) || (count == 0 && !block_.empty())) {
        FailCount();
      }
      cursor_ = AvroCursor(block_);
      for (; next_row_ < std::min(first_wanted_row_, block_end_row_); ++next_row_) {
        cursor_.Skip(*schema_);
      }
      if (count > 0) return true;
    }
    return false;
  }

  [[noreturn]] static void FailCount() { AvroCursor::Fail("a block's count of records is wrong"); }

  FileSlice slice_;
  FileWindow file_;
  ColumnBuilder rows_;
  std::shared_ptr<const AvroSchema> schema_;
  std::optional<AvroDecoder> decoder_;
  std::string codec_;
  std::string sync_marker_;
  std::string block_;
  AvroCursor cursor_;
  int64_t next_row_ = 0;
  int64_t block_end_row_ = 0;
  int64_t first_wanted_row_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> OpenAvro(Storage& storage, const FileSlice& slice,
                                     const ParquetFields& wanted) {
  return std::make_unique<AvroFileReader>(storage, slice, wanted);
}

}  // namespace moulin
