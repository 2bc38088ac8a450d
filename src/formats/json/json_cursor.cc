#include "formats/json/json_cursor.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "base/utf8.h"
#include "data/floating_text.h"
#include "formats/text/bad_text.h"

namespace moulin {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\bfnrt/";
constexpr std::string_view kEscapedCharacters = "\"\\\b\f\n\r\t/";

// The word is followed by a byte that is not part of a number.
bool IsNumber(std::string_view word) {
  const char* next = word.data();
  const auto skip_digits = [&] {
    const char* first = next;
    while (IsDigit(*next)) ++next;
    return next > first;
  };
  if (*next == '-') ++next;
  if (*next == '0') {
    ++next;
  } else if (!skip_digits()) {
    return false;
  }
  if (next == word.end()) return true;
  if (*next == '.') {
    ++next;
    if (!skip_digits()) return false;
  }
  if (*next == 'e' || *next == 'E') {
    next += next[1] == '+' || next[1] == '-' ? 2 : 1;
    if (!skip_digits()) return false;
  }
  return next == word.end();
}

// Takes "\uXXXX" from the front of `text`.
std::optional<uint32_t> TakeCodeUnit(std::string_view& text) {
  uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  if (std::from_chars(&text[2], text.data() + 6, unit, 16).ptr != text.data() + 6) {
    return std::nullopt;
  }
  text.remove_prefix(6);
  return unit;
}

// Half a surrogate pair becomes '?', as it does when Java encodes it.
uint32_t CompleteCodePoint(uint32_t unit, std::string_view& rest) {
  if (unit < 0xD800 || unit > 0xDFFF) return unit;
  std::string_view after = rest;
  const uint32_t low = TakeCodeUnit(after).value_or(0);
  if (unit > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return '?';
  rest = after;
  return 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
}

}  // namespace

void JsonCursor::Reset(std::string_view text, const uint32_t* offsets) {
  text_ = text.data();
  text_end_ = text.end();
  token_ = offsets;
  FindBackslash(text_);
}

void JsonCursor::MoveTo(const uint32_t* mark) {
  token_ = mark;
  // The next string then searches afresh, within itself only if it has an escape.
  next_backslash_ = text_;
}

void JsonCursor::FindBackslash(const char* from) {
  const void* found = std::memchr(from, '\\', text_end_ - from);
  next_backslash_ = found != nullptr ? static_cast<const char*>(found) : text_end_;
}

bool JsonCursor::Unescape(std::string_view& value) {
  std::string_view rest = value;
  FindBackslash(value.end());
  size_t plain = rest.find('\\');
  if (plain == std::string_view::npos) return true;
  unescaped_.clear();
  for (; plain != std::string_view::npos; plain = rest.find('\\')) {
    unescaped_ += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (const size_t index = kEscapeLetters.find(rest[1]); index != std::string_view::npos) {
      unescaped_ += kEscapedCharacters[index];
      rest.remove_prefix(2);
    } else if (const std::optional<uint32_t> unit = TakeCodeUnit(rest)) {
      AppendUtf8(CompleteCodePoint(*unit, rest), unescaped_);
    } else {
      return Fail(rest.data(), fmt::format("Not valid JSON: {} is not an escape.",
                                           Excerpt(rest.substr(0, rest[1] == 'u' ? 6 : 2))));
    }
  }
  value = unescaped_ += rest;
  return true;
}

bool JsonCursor::ReadWord(std::string_view& word) {
  if (IsJsonSpace(Peek())) return Expected("a value");
  word = Token();
  if (!IsNumber(word) && word != "null" && word != "true" && word != "false") {
    return Expected("a value");
  }
  Advance();
  return true;
}

bool JsonCursor::Copy(std::string* out, int depth) {
  if (Peek() == '{' || Peek() == '[') return CopyNested(out, depth);
  std::string_view text;
  const bool is_string = Peek() == '"';
  if (!(is_string ? ReadString(text) : ReadWord(text))) return false;
  if (out == nullptr) return true;
  if (is_string) {
    AppendJsonString(*out, text);
  } else if (IsDigit(text.back()) && text.find_first_of(".eE") != std::string_view::npos) {
    AppendFloating(*out, *ParseFloating<double>(text));
  } else {
    *out += text;
  }
  return true;
}

bool JsonCursor::CopyNested(std::string* out, int depth) {
  if (depth == kMaxDepth) {
    return Fail(here(), fmt::format("The JSON is nested over {} levels deep.", kMaxDepth));
  }
  const char closer = Peek() == '{' ? '}' : ']';
  if (out != nullptr) *out += Peek();
  const bool ok = ReadEach(closer, [&] {
    std::string_view key;
    if (closer == '}' && !ReadKey(key)) return false;
    if (out == nullptr) return Peek() == '"' ? ReadString(key) : Copy(nullptr, depth + 1);
    if (out->back() != '{' && out->back() != '[') *out += ',';
    if (closer == '}') {
      AppendJsonString(*out, key);
      *out += ':';
    }
    return Copy(out, depth + 1);
  });
  if (out != nullptr) *out += closer;
  return ok;
}

bool JsonCursor::Expected(std::string_view what) {
  const std::string found = IsJsonSpace(Peek()) ? "the end of the line" : Excerpt(Token());
  return Fail(here(), fmt::format("Not valid JSON: expected {}, but found {}.", what, found));
}

bool JsonCursor::Fail(const char* where, std::string reason) {
  error_ = {where, std::move(reason)};
  return false;
}

}  // namespace moulin
