#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace moulin::kafka {

// A message on its way to a producer. Exactly-once sinks store these, one after another.
struct OutgoingMessage {
  using MaybeBytes = std::optional<std::string_view>;
  struct Header {
    std::string_view name;
    MaybeBytes value;
  };
  static constexpr int64_t kByKey = -1;

  void WriteTo(ByteWriter& out) const;
  // The views are into the reader's bytes.
  void ReadFrom(ByteReader& in);
  int64_t CountBytes() const;

  std::string_view topic;
  // The partition is this modulo their count.
  int64_t lane = kByKey;
  int64_t timestamp_millis = 0;
  MaybeBytes key;
  MaybeBytes value;
  std::vector<Header> headers;
};

}  // namespace moulin::kafka
