#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace moulin::sql {

enum class TokenKind : uint8_t {
  kWord,         // a keyword or a plain identifier; `text` is in upper case
  kQuotedName,   // between backticks
  kNumber,       // without a sign
  kString,       // `text` has its escapes resolved
  kBinary,       // `text` holds the bytes
  kPunctuation,  // with the `/*+` and `*/` around hints
  kUnquoted,     // the rest of a SET, RESET or JAR statement that uses no quotes
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string text;
  Span span;
};

// The tokens of `source` without its comments, ending with one kEnd.
std::vector<Token> Tokenize(std::string_view source);

}  // namespace moulin::sql
