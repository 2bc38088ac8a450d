#include "formats/text/transcoder.h"

#include <iconv.h>

#include <cerrno>
#include <cstdint>

#include "base/error.h"

namespace moulin {
namespace {

// Null for an unknown encoding. A '/' would ask iconv to drop or replace what it can't convert.
void* OpenConverter(const std::string& charset) {
  if (charset.empty() || charset.find('/') != std::string::npos) return nullptr;
  iconv_t converter = iconv_open("UTF-8", charset.c_str());
  return reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter;
}

}  // namespace

bool Transcoder::Knows(const std::string& charset) {
  return Transcoder(charset).converter_ != nullptr;
}

Transcoder::Transcoder(std::string charset)
    : charset_(std::move(charset)), converter_(OpenConverter(charset_), iconv_close) {}

void Transcoder::Run(std::string_view input, std::string& out) {
  unconverted_ += input;
  char* next = unconverted_.data();
  size_t left = unconverted_.size();
  // No encoding takes under a quarter of the bytes that UTF-8 does.
  size_t room = 4 * left + 16;
  out.resize(out.size() + room);
  char* target = out.data() + out.size() - room;
  const bool has_failed =
      iconv(converter_.get(), &next, &left, &target, &room) == SIZE_MAX && errno != EINVAL;
  out.resize(out.size() - room);
  converted_bytes_ += unconverted_.size() - left;
  unconverted_.erase(0, unconverted_.size() - left);
  if (has_failed) Finish();
}

void Transcoder::Finish() const {
  if (unconverted_.empty()) return;
  throw DataError("The text is not valid {} at byte {}.", charset_, converted_bytes_);
}

}  // namespace moulin
