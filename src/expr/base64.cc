#include "expr/base64.h"

#include <openssl/evp.h>

#include <cstdint>

namespace moulin {

void AppendBase64(std::string& out, std::string_view bytes) {
  const size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4);
  // It also writes a final zero, where the string has one already.
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(out.data() + start),
                  reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

bool AppendFromBase64(std::string& out, std::string_view text) {
  // OpenSSL's decoder insists on the padding, which Java's does not.
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const bool is_padded = text.size() % 4 == 0;
  for (int i = 0; i < 2 && is_padded && text.ends_with('='); ++i) text.remove_suffix(1);
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text) {
    const size_t digit = kAlphabet.find(c);
    if (digit == kAlphabet.npos) return false;
    bits = bits << 6 | digit;
    count += 6;
    if (count >= 8) {
      count -= 8;
      out += static_cast<char>(bits >> count);
    }
  }
  return text.size() % 4 != 1;
}

}  // namespace moulin
