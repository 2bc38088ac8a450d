#include "sql/lexer.h"

#include <charconv>
#include <limits>

#include "base/text.h"
#include "base/utf8.h"

namespace moulin::sql {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool IsWordStart(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<uint8_t>(c) >= 0x80;
}

// The value of exactly `count` digits at the start of `text`.
std::optional<uint32_t> ReadDigits(std::string_view text, size_t count, int base) {
  if (text.size() < count) {
    return std::nullopt;
  }
  uint32_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + count, value, base);
  if (result.ec != std::errc() || result.ptr != text.data() + count) {
    return std::nullopt;
  }
  return value;
}

// Builds text from code points, joining the halves of a surrogate pair.
void AppendEscaped(uint32_t code_point, uint32_t& high_surrogate, std::string& text) {
  if (code_point >= 0xD800 && code_point < 0xDC00) {
    high_surrogate = code_point;
    return;
  }
  if (code_point >= 0xDC00 && code_point < 0xE000) {
    if (high_surrogate == 0) {
      throw UserError("This escape is the second half of a surrogate pair, without the first.");
    }
    code_point = 0x10000 + ((high_surrogate - 0xD800) << 10) + (code_point - 0xDC00);
    high_surrogate = 0;
  }
  if (code_point > kMaxCodePoint) {
    throw UserError("This escape is beyond the last Unicode character.");
  }
  AppendUtf8(code_point, text);
}

// U&'\00e9' and U&'\+01F600'
std::string ResolveUnicodeEscapes(std::string_view rest, char escape) {
  std::string text;
  uint32_t high_surrogate = 0;
  while (!rest.empty()) {
    const bool doubled = rest.size() > 1 && rest[0] == escape && rest[1] == escape;
    if (rest[0] != escape || doubled) {
      text += rest[0];
      rest.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    const bool is_long = rest.substr(1).starts_with('+');
    const size_t digits = is_long ? 6 : 4;
    rest.remove_prefix(is_long ? 2 : 1);
    const std::optional<uint32_t> code_point = ReadDigits(rest, digits, 16);
    if (!code_point) {
      throw UserError("A Unicode escape needs {} hexadecimal digits.", digits);
    }
    AppendEscaped(*code_point, high_surrogate, text);
    rest.remove_prefix(digits);
  }
  return text;
}

// E'a\tb'
std::string ResolveBackslashEscapes(std::string_view rest) {
  constexpr std::string_view kLetters = "bfnrt";
  constexpr std::string_view kControls = "\b\f\n\r\t";
  std::string text;
  uint32_t high_surrogate = 0;
  const auto append_number = [&](size_t prefix, size_t fewest, size_t most, int base) {
    for (size_t count = most; count >= fewest; --count) {
      if (const auto code_point = ReadDigits(rest.substr(prefix), count, base)) {
        AppendEscaped(*code_point, high_surrogate, text);
        rest.remove_prefix(prefix + count);
        return;
      }
    }
    throw UserError("The escape '\\{}' lacks its digits.", rest[0]);
  };
  while (!rest.empty()) {
    const bool escaped = rest[0] == '\\' && rest.size() > 1;
    rest.remove_prefix(escaped ? 1 : 0);
    if (escaped && rest[0] == 'u') {
      append_number(1, 4, 4, 16);
    } else if (escaped && rest[0] == 'U') {
      append_number(1, 8, 8, 16);
    } else if (escaped && rest[0] == 'x') {
      append_number(1, 1, 2, 16);
    } else if (escaped && rest[0] >= '0' && rest[0] <= '7') {
      append_number(0, 1, 3, 8);
    } else {
      const size_t control = escaped ? kLetters.find(rest[0]) : std::string_view::npos;
      text += control == std::string_view::npos ? rest[0] : kControls[control];
      rest.remove_prefix(1);
    }
  }
  return text;
}

std::string DecodeHex(std::string_view digits) {
  std::string bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    const std::optional<uint32_t> byte = ReadDigits(digits, 2, 16);
    if (!byte) {
      throw UserError("A binary literal holds two hexadecimal digits for each byte.");
    }
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> Run() {
    Skip(kByteOrderMark);
    for (SkipBlanks(); position_ < source_.size(); SkipBlanks()) {
      start_ = position_;
      try {
        ReadToken();
      } catch (const Error& error) {
        throw error.At({start_, std::max(position_, start_ + 1)});
      }
    }
    // An error at the end points just after the last token, not at a blank line below it.
    const uint32_t end = tokens_.empty() ? 0 : tokens_.back().span.end;
    tokens_.push_back({TokenKind::kEnd, "", {end, end}});
    return std::move(tokens_);
  }

 private:
  std::string_view Rest() const { return source_.substr(position_); }
  char Peek(size_t ahead = 0) const { return ahead < Rest().size() ? Rest()[ahead] : '\0'; }

  bool Skip(std::string_view prefix) {
    if (!EqualsIgnoreCase(Rest().substr(0, prefix.size()), prefix)) {
      return false;
    }
    position_ += prefix.size();
    return true;
  }

  void SkipDigits() {
    while (IsDigit(Peek())) {
      ++position_;
    }
  }

  void SkipBlanks() {
    while (true) {
      if (IsSpace(Peek())) {
        ++position_;
      } else if (Skip("--") || Skip("//")) {
        position_ = std::min(source_.find_first_of("\r\n", position_), source_.size());
      } else if (Rest().starts_with("/*") && Peek(2) != '+') {
        const size_t end = source_.find("*/", position_ + 2);
        if (end == std::string_view::npos) {
          throw UserError("This comment is never closed with */.").At({position_, position_ + 2});
        }
        position_ = end + 2;
      } else if (!Skip(kNoBreakSpace)) {
        return;
      }
    }
  }

  void Emit(TokenKind kind, std::string text) {
    tokens_.push_back({kind, std::move(text), {start_, position_}});
  }

  std::string_view Lexeme() const { return source_.substr(start_, position_ - start_); }

  // The SQL client lets SET, RESET, ADD JAR and REMOVE JAR take their text without quotes.
  bool ExpectsUnquotedText() const {
    const size_t count = tokens_.size() - statement_start_;
    if (count == 0 || count > 2 || tokens_.back().kind != TokenKind::kWord) {
      return false;
    }
    const std::string& last = tokens_.back().text;
    const std::string& first = tokens_[statement_start_].text;
    return count == 1 ? last == "SET" || last == "RESET"
                      : last == "JAR" && (first == "ADD" || first == "REMOVE");
  }

  void ReadToken() {
    if (Peek() != '\'' && Peek() != ';' && ExpectsUnquotedText()) {
      ReadUnquoted();
    } else if (Skip("'") || Skip("N'") || Skip("_UTF8'") || Skip("_UTF16'") || Skip("_LATIN1'")) {
      Emit(TokenKind::kString, ReadQuoted('\''));
    } else if (Skip("`")) {
      Emit(TokenKind::kQuotedName, ReadQuoted('`'));
    } else if (Skip("X'")) {
      Emit(TokenKind::kBinary, DecodeHex(ReadQuoted('\'')));
    } else if (Skip("E'")) {
      Emit(TokenKind::kString, ResolveBackslashEscapes(ReadQuoted('\'', true)));
    } else if (Skip("U&'")) {
      ReadUnicodeString();
    } else if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) {
      ReadNumber();
    } else if (IsWordStart(Peek())) {
      while ((IsWordStart(Peek()) || IsDigit(Peek())) && !Rest().starts_with(kNoBreakSpace)) {
        ++position_;
      }
      Emit(TokenKind::kWord, ToUpper(Lexeme()));
    } else {
      ReadPunctuation();
    }
  }

  void ReadUnquoted() {
    bool quoted = false;
    for (; position_ < source_.size() && (quoted || Peek() != ';'); ++position_) {
      quoted ^= Peek() == '\'';
    }
    position_ = start_ + Trim(Lexeme()).size();
    Emit(TokenKind::kUnquoted, std::string(Lexeme()));
  }

  // From just after the opening quote.
  std::string ReadQuoted(char quote, bool backslash_escapes = false) {
    std::string text;
    for (size_t at = position_; at < source_.size(); ++at) {
      const bool has_next = at + 1 < source_.size();
      if (backslash_escapes && source_[at] == '\\' && has_next) {
        text += source_[at++];
      } else if (source_[at] == quote && has_next && source_[at + 1] == quote) {
        ++at;
      } else if (source_[at] == quote) {
        position_ = at + 1;
        return text;
      }
      text += source_[at];
    }
    throw UserError("This {} is never closed with {}.", quote == '`' ? "name" : "string", quote);
  }

  void ReadUnicodeString() {
    const std::string text = ReadQuoted('\'');
    const uint32_t end = position_;
    std::string escape = "\\";
    SkipBlanks();
    if (Skip("UESCAPE")) {
      SkipBlanks();
      escape = Skip("'") ? ReadQuoted('\'') : "";
      if (escape.size() != 1) {
        throw UserError("UESCAPE takes one ASCII character in quotes.");
      }
    } else {
      position_ = end;
    }
    Emit(TokenKind::kString, ResolveUnicodeEscapes(text, escape[0]));
  }

  void ReadNumber() {
    SkipDigits();
    if (Skip(".")) {
      SkipDigits();
    }
    const size_t sign = Peek(1) == '+' || Peek(1) == '-' ? 1 : 0;
    if ((Peek() == 'e' || Peek() == 'E') && IsDigit(Peek(1 + sign))) {
      position_ += 1 + sign;
      SkipDigits();
    }
    Emit(TokenKind::kNumber, std::string(Lexeme()));
  }

  void ReadPunctuation() {
    if (Skip("/*+")) {
      in_hint_ = true;
    } else if (in_hint_ && Skip("*/")) {
      in_hint_ = false;
    } else if (Skip(";")) {
      statement_start_ = tokens_.size() + 1;
    } else if (Peek() == '"') {
      throw UserError("Double quotes mean nothing here. Write a string as 'a' and a name as `a`.");
    } else if (!Skip("<>") && !Skip("!=") && !Skip("<=") && !Skip(">=") && !Skip("||") &&
               !Skip("=>")) {
      if (std::string_view("()[],.+-*/%=<>:").find(Peek()) == std::string_view::npos) {
        throw UserError("Unexpected character {:?}.", Peek());
      }
      ++position_;
    }
    Emit(TokenKind::kPunctuation, std::string(Lexeme()));
  }

  const std::string_view source_;
  uint32_t position_ = 0;
  uint32_t start_ = 0;
  bool in_hint_ = false;
  size_t statement_start_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view source) {
  if (source.size() > std::numeric_limits<int32_t>::max()) {
    throw UserError("The SQL text is longer than 2 GB.");
  }
  const auto valid = static_cast<uint32_t>(ValidUtf8Prefix(source));
  if (valid < source.size()) {
    throw UserError("The SQL text is not valid UTF-8. Save it in that encoding.")
        .At({valid, valid + 1});
  }
  return Lexer(source).Run();
}

}  // namespace moulin::sql
