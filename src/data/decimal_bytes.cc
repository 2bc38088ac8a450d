#include "data/decimal_bytes.h"

#include "data/decimal.h"

namespace moulin {
namespace {

int BytesNeeded(Int128 unscaled) {
  int width = 1;
  while (unscaled >> (8 * width - 1) != (unscaled < 0 ? -1 : 0)) ++width;
  return width;
}

}  // namespace

int DecimalBytesFor(int precision) { return BytesNeeded(PowerOfTen(precision) - 1); }

std::string DecimalToBytes(Int128 unscaled, int width) {
  std::string bytes(width > 0 ? width : BytesNeeded(unscaled), '\0');
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, unscaled >>= 8) {
    *byte = static_cast<char>(unscaled);
  }
  return bytes;
}

Int128 DecimalFromBytes(std::string_view bytes) {
  Int128 unscaled = !bytes.empty() && (bytes[0] & 0x80) != 0 ? -1 : 0;
  for (const char byte : bytes) unscaled = unscaled << 8 | static_cast<uint8_t>(byte);
  return unscaled;
}

}  // namespace moulin
