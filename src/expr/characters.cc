#include "expr/characters.h"

#include "base/text.h"
#include "base/utf8.h"

namespace moulin {

size_t SkipCharacters(std::string_view text, int64_t count) {
  if (count >= std::ssize(text)) return text.size();
  size_t offset = 0;
  for (; count > 0 && offset < text.size(); --count) {
    ++offset;
    while (offset < text.size() && IsUtf8Continuation(text[offset])) ++offset;
  }
  return offset;
}

std::string_view CharacterRange(std::string_view text, int64_t skipped, int64_t count) {
  text.remove_prefix(SkipCharacters(text, skipped));
  return text.substr(0, SkipCharacters(text, count));
}

std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view character = text.substr(0, SkipCharacters(text, 1));
  text.remove_prefix(character.size());
  return character;
}

void AppendWellFormed(std::string& out, std::string_view bytes) {
  const size_t valid = IsAscii(bytes) ? bytes.size() : ValidUtf8Prefix(bytes);
  out += bytes.substr(0, valid);
  for (bytes.remove_prefix(valid); !bytes.empty();) AppendUtf8(TakeCodePoint(bytes), out);
}

std::string_view TrimControls(std::string_view text) {
  while (!text.empty() && static_cast<uint8_t>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<uint8_t>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

bool IsAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char c : text) bits |= static_cast<uint8_t>(c);
  return bits < 0x80;
}

std::string_view AllBytes(const Column& column) {
  return {column.bytes() + column.offsets()[0], column.bytes() + column.offsets()[column.size()]};
}

void CheckValueSize(uint64_t size_bytes) {
  if (size_bytes > (256 << 20)) throw DataError("A function's result would be over 256 MB.");
}

}  // namespace moulin
