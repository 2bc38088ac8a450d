#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "formats/avro/avro_schema.h"

namespace moulin {

// Walks Avro's binary encoding. Any fault in it is a data error.
class AvroCursor {
 public:
  AvroCursor() = default;
  explicit AvroCursor(std::string_view bytes)
      : at_(bytes.data()), end_(at_ + bytes.size()), items_left_(MaxItems(bytes.size())) {}

  // Nulls and empty records take no bytes, so a count alone could ask for endless work.
  static int64_t MaxItems(size_t bytes) { return static_cast<int64_t>(bytes) + (1 << 20); }

  const char* here() const { return at_; }
  bool AtEnd() const { return at_ == end_; }

  int64_t Long() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at_++);
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return static_cast<int64_t>((value >> 1) ^ -(value & 1));
    }
    Fail(AtEnd() ? kCutShort : "a number is too long");
  }
  std::string_view Raw(size_t size) {
    if (size > static_cast<size_t>(end_ - at_)) Fail(kCutShort);
    at_ += size;
    return {at_ - size, size};
  }
  std::string_view Bytes() { return Raw(static_cast<size_t>(Long())); }
  template <typename Real>
  Real Floating() {
    return Load<Real>(Raw(sizeof(Real)).data());
  }
  bool Boolean() {
    const auto byte = static_cast<uint8_t>(Raw(1)[0]);
    if (byte > 1) Fail("a boolean is neither 0 nor 1");
    return byte == 1;
  }
  // A union's branch or an enum's symbol.
  size_t Choice(size_t count) {
    const auto choice = static_cast<size_t>(Long());
    if (choice >= count) Fail("a union or an enum has no such choice");
    return choice;
  }
  // `read` takes one item of an array, or one entry of a map.
  template <typename Read>
  void ReadItems(Read&& read) {
    while (int64_t count = ItemCount()) {
      for (; count > 0; --count) read();
    }
  }
  void Skip(const AvroSchema& schema);

  [[noreturn]] static void Fail(const char* reason);

 private:
  static constexpr const char* kCutShort = "it ends inside a value";

  int64_t ItemCount();

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  int64_t items_left_ = 0;
};

}  // namespace moulin
