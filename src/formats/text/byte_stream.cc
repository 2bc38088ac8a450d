#include "formats/text/byte_stream.h"

#include <algorithm>

#include "base/error.h"

namespace moulin {
namespace {

constexpr int64_t kChunkBytes = 64 << 10;

}  // namespace

ByteStream::ByteStream(Storage& storage, std::string path, int64_t offset,
                       const std::string& charset)
    : path_(std::move(path)), file_(storage.Open(path_)) {
  const std::optional<Compression> compression = CompressionOfPath(path_);
  if (!compression && charset.empty()) {
    file_offset_ = offset;
    return;
  }
  if (!charset.empty()) transcoder_.emplace(charset);
  if (compression) {
    decompressor_.emplace(*compression);
    compressed_.resize(kChunkBytes);
  }
  std::string skipped(kChunkBytes, '\0');
  while (offset > 0) {
    const size_t count = Read(skipped.data(), std::min(offset, kChunkBytes));
    if (count == 0) break;
    offset -= static_cast<int64_t>(count);
  }
}

size_t ByteStream::Read(char* target, size_t capacity) {
  if (!decompressor_ && !transcoder_) return ReadFile(target, capacity);
  try {
    return transcoder_ ? ReadTranscoded(target, capacity) : ReadCompressed(target, capacity);
  } catch (const Error& error) {
    throw error.Within(path_);
  }
}

size_t ByteStream::ReadTranscoded(char* target, size_t capacity) {
  while (transcoded_offset_ == transcoded_.size()) {
    const size_t count =
        decompressor_ ? ReadCompressed(target, capacity) : ReadFile(target, capacity);
    if (count == 0) {
      transcoder_->Finish();
      return 0;
    }
    transcoded_.clear();
    transcoded_offset_ = 0;
    transcoder_->Run({target, count}, transcoded_);
  }
  const size_t count = transcoded_.copy(target, capacity, transcoded_offset_);
  transcoded_offset_ += count;
  return count;
}

size_t ByteStream::ReadFile(char* target, size_t capacity) {
  const size_t count = file_->ReadAt(file_offset_, target, capacity);
  file_offset_ += static_cast<int64_t>(count);
  return count;
}

size_t ByteStream::ReadCompressed(char* target, size_t capacity) {
  while (true) {
    if (unread_.empty()) {
      unread_ = {compressed_.data(), ReadFile(compressed_.data(), compressed_.size())};
    }
    const bool file_ended = unread_.empty();
    const size_t count = decompressor_->Run(unread_, target, capacity);
    if (count > 0) return count;
    if (!file_ended) continue;
    if (!decompressor_->at_boundary()) throw DataError("The compressed data is cut short.");
    return 0;
  }
}

}  // namespace moulin
