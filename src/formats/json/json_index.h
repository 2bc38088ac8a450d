#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/record_codec.h"

namespace moulin {

// Finds where the tokens of JSON text start, and checks its strings and its UTF-8. The grammar is
// the caller's to check. The offsets end with that of the text's final line end.
class JsonIndex {
 public:
  JsonIndex();
  ~JsonIndex();

  // With simdjson, on the widest vector instructions that this machine has. `text` is many records
  // and includes the line end of the last. False if any of them needs BuildPlainly.
  bool Build(std::string_view text);
  // For one record. Unlike Build, it allows control characters in strings, as Flink does.
  std::optional<BadRecord> BuildPlainly(std::string_view record);

  const uint32_t* offsets() const { return offsets_; }

 private:
  struct Vectorised;
  std::unique_ptr<Vectorised> vectorised_;
  std::vector<uint32_t> plain_offsets_;
  const uint32_t* offsets_ = nullptr;
};

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace moulin
