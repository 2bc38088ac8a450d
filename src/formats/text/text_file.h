#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "formats/format.h"
#include "formats/record_codec.h"

namespace moulin {

// A longer record is refused: it is most likely an unclosed quote, or not text at all.
inline constexpr size_t kMaxRecordBytes = 256 << 20;

using MakeDecoder = std::function<std::unique_ptr<RecordDecoder>()>;
using MakeEncoder = std::function<std::unique_ptr<RecordEncoder>()>;

// What a format learns from the start of one file.
struct FileHead {
  // They come before the first record.
  size_t skipped_bytes = 0;
  bool splits_at_lines = true;
  // In place of the usual one.
  MakeDecoder make_decoder;
  std::optional<BadRecord> bad;
};

struct TextFileTraits {
  // Every line feed ends a record, and the records' order does not matter.
  bool splits_at_lines = false;
  // The content is UTF-8, so that a byte-order mark is not data.
  bool is_utf8 = true;
  // The encoding that files are turned into UTF-8 from, if any, and the option that says so.
  std::string charset;
  std::string charset_option;
  // Given a file's first 128 KB, without the byte-order mark. May be empty.
  std::function<FileHead(std::string_view)> read_head;
  // Added to an error in the first line.
  std::string first_line_advice;
};

// Files of records that each end with a line end. Their positions are byte offsets.
std::shared_ptr<const InputFormat> TextInput(MakeDecoder make_decoder, TextFileTraits traits);
OutputFormat TextOutput(MakeEncoder make_encoder);

}  // namespace moulin
