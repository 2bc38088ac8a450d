#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/storage.h"
#include "formats/compression.h"
#include "formats/text/transcoder.h"

namespace moulin {

// A file's content from some offset on, decompressed if its name says that it is compressed.
// With a `charset` it is turned from that into UTF-8. Offsets count the bytes that come out.
class ByteStream {
 public:
  ByteStream(Storage& storage, std::string path, int64_t offset, const std::string& charset);
  // Returns 0 only at the end.
  size_t Read(char* target, size_t capacity);

 private:
  size_t ReadTranscoded(char* target, size_t capacity);
  size_t ReadFile(char* target, size_t capacity);
  size_t ReadCompressed(char* target, size_t capacity);

  std::string path_;
  std::unique_ptr<InputFile> file_;
  int64_t file_offset_ = 0;
  std::optional<Decompressor> decompressor_;
  std::string compressed_;
  std::string_view unread_;
  std::optional<Transcoder> transcoder_;
  std::string transcoded_;
  size_t transcoded_offset_ = 0;
};

}  // namespace moulin
