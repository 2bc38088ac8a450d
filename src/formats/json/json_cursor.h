#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/json/json_index.h"
#include "formats/record_codec.h"

namespace moulin {

// Walks the tokens of a JsonIndex and checks the grammar. What returns false has set error().
//
// The last offset points at a line end, which starts no token. So nothing moves past it.
class JsonCursor {
 public:
  static constexpr int kMaxDepth = 1000;

  // `text` is what the offsets were made from.
  void Reset(std::string_view text, const uint32_t* offsets);

  const char* here() const { return text_ + *token_; }
  char Peek() const { return *here(); }
  void Advance() { ++token_; }
  bool Accept(char mark) {
    if (Peek() != mark) return false;
    Advance();
    return true;
  }
  // The token and any white space after it.
  std::string_view Span() const { return {here(), token_[1] - token_[0]}; }
  std::string_view Token() const {
    std::string_view token = Span();
    while (IsJsonSpace(token.back())) token.remove_suffix(1);
    return token;
  }

  const uint32_t* mark() const { return token_; }
  // To a mark of the same text, before or after here.
  void MoveTo(const uint32_t* mark);

  // At a quote. The value lasts until the next string is read.
  bool ReadString(std::string_view& value) {
    const std::string_view token = Token();
    Advance();
    value = {token.data() + 1, token.size() - 2};
    return token.end() <= next_backslash_ || Unescape(value);
  }
  // Reads a member's name and its colon.
  bool ReadKey(std::string_view& key) {
    if (Peek() != '"') return Expected("a field name in double quotes");
    return ReadString(key) && (Accept(':') || Expected("':'"));
  }
  // A number, true, false or null.
  bool ReadWord(std::string_view& word);

  // At a '{' or '['. `read` takes one member or element.
  template <typename Read>
  bool ReadEach(char closer, Read&& read) {
    Advance();
    if (Accept(closer)) return true;
    do {
      if (!read()) return false;
    } while (Accept(','));
    return Accept(closer) || Expected(closer == '}' ? "',' or '}'" : "',' or ']'");
  }

  bool Skip() {
    std::string_view unused;
    return Peek() == '"' ? ReadString(unused) : Copy(nullptr, 0);
  }
  // Appends any value in its shortest form, as Jackson writes it.
  bool CopyCompactly(std::string& out) { return Copy(&out, 0); }

  [[gnu::cold]] bool Expected(std::string_view what);
  [[gnu::cold]] bool Fail(const char* where, std::string reason);
  BadRecord& error() { return error_; }

 private:
  bool Unescape(std::string_view& value);
  bool Copy(std::string* out, int depth);
  bool CopyNested(std::string* out, int depth);
  void FindBackslash(const char* from);

  const char* text_ = nullptr;
  const char* text_end_ = nullptr;
  const uint32_t* token_ = nullptr;
  // No string that ends before this needs a look at its content.
  const char* next_backslash_ = nullptr;
  std::string unescaped_;
  BadRecord error_{};
};

}  // namespace moulin
