#pragma once

#include <functional>
#include <memory>

#include "formats/format.h"
#include "formats/record_codec.h"

namespace moulin {

// A longer record is refused: it is most likely an unclosed quote, or not text at all.
inline constexpr size_t kMaxRecordBytes = 256 << 20;

using MakeDecoder = std::function<std::unique_ptr<RecordDecoder>()>;
using MakeEncoder = std::function<std::unique_ptr<RecordEncoder>()>;

struct TextFileTraits {
  // Every line feed ends a record, and the records' order does not matter.
  bool splits_at_lines = false;
  // The content is UTF-8, so that a byte-order mark is not data.
  bool is_utf8 = true;
};

// Files of records that each end with a line end. Their positions are byte offsets.
std::shared_ptr<const InputFormat> TextInput(MakeDecoder make_decoder, TextFileTraits traits);
OutputFormat TextOutput(MakeEncoder make_encoder);

}  // namespace moulin
