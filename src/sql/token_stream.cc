#include "sql/token_stream.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "sql/keywords.h"
#include "sql/parser.h"

namespace moulin::sql {
namespace {

constexpr size_t kMaxRepeatedTokens = 1'000'000;
constexpr size_t kMaxListedPhrases = 12;

}  // namespace

TokenStream::TokenStream(std::string_view source)
    : source_(source), tokens_(Tokenize(source)), closers_(tokens_.size(), tokens_.size()) {
  std::vector<uint32_t> open;
  for (uint32_t index = 0; index < tokens_.size(); ++index) {
    if (At("(", index)) {
      open.push_back(index);
    } else if (At(")", index) && !open.empty()) {
      closers_[open.back()] = index;
      open.pop_back();
    }
  }
}

const Token& TokenStream::Peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::Next() {
  const Token& token = Peek();
  position_ += AtEnd() ? 0 : 1;
  tried_.clear();
  return token;
}

Span TokenStream::SpanFrom(Span begin) const {
  return {begin.begin, std::max(begin.begin, position_ == 0 ? 0 : tokens_[position_ - 1].span.end)};
}

bool TokenStream::At(std::string_view phrase, size_t ahead) const {
  for (;; ++ahead) {
    const size_t space = phrase.find(' ');
    const Token& token = Peek(ahead);
    if ((token.kind != TokenKind::kWord && token.kind != TokenKind::kPunctuation) ||
        token.text != phrase.substr(0, space)) {
      return false;
    }
    if (space == std::string_view::npos) {
      return true;
    }
    phrase.remove_prefix(space + 1);
  }
}

bool TokenStream::Accept(std::string_view phrase) {
  if (!At(phrase)) {
    tried_.push_back(phrase);
    return false;
  }
  position_ += std::ranges::count(phrase, ' ') + 1;
  tried_.clear();
  return true;
}

void TokenStream::Expect(std::string_view phrase) {
  for (const std::string_view word : SplitText(phrase, ' ')) {
    if (!Accept(word)) {
      Fail(IsReserved(word) ? std::string(word) : Quote(word, '\''));
    }
  }
}

std::string_view TokenStream::AcceptAny(std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (Accept(phrase)) {
      return phrase;
    }
  }
  return {};
}

std::string_view TokenStream::ExpectAny(std::initializer_list<std::string_view> phrases) {
  const std::string_view phrase = AcceptAny(phrases);
  if (phrase.empty()) {
    Fail();
  }
  return phrase;
}

bool TokenStream::AtIdentifier(size_t ahead) const {
  const Token& token = Peek(ahead);
  return token.kind == TokenKind::kQuotedName ||
         (token.kind == TokenKind::kWord && !IsReserved(token.text));
}

bool TokenStream::AtQuery(size_t ahead) const {
  // `(SELECT 1) UNION ...` is a query, but `(SELECT 1) + 1` and `(SELECT 1) t JOIN ...` are not.
  constexpr std::string_view kFollowers[] = {")",     ";",     "UNION", "INTERSECT", "EXCEPT",
                                             "ORDER", "LIMIT", "FETCH", "OFFSET"};
  for (; At("(", ahead) && ahead <= kMaxDepth; ++ahead) {
    const size_t after = closers_[position_ + ahead] + 1 - position_;
    if (Peek(after).kind != TokenKind::kEnd &&
        std::ranges::none_of(kFollowers, [&](auto word) { return At(word, after); })) {
      return false;
    }
  }
  return At("SELECT", ahead) || At("WITH", ahead) || At("VALUES", ahead) ||
         (At("TABLE", ahead) && !At("TABLE (", ahead));
}

Identifier TokenStream::ExpectIdentifier(std::string_view what) {
  const Token& token = Peek();
  if (token.kind == TokenKind::kWord && !AtIdentifier()) {
    throw UserError("Expected {0}, but {1} is reserved. To use it as a name, quote it: `{1}`.",
                    what, SourceOf(token))
        .At(token.span);
  }
  if (!AtIdentifier() || token.text.empty()) {
    Fail(what);
  }
  Next();
  return {token.kind == TokenKind::kWord ? std::string(SourceOf(token)) : token.text, token.span};
}

Path TokenStream::ExpectPath(std::string_view what) {
  Path path = {ExpectIdentifier(what)};
  Level level(*this);
  while (!At(". *") && Accept(".")) {
    level.Sink();
    path.push_back(ExpectIdentifier("a name"));
  }
  return path;
}

std::vector<Identifier> TokenStream::ExpectColumnList() {
  return ListInParentheses([](TokenStream& in) { return in.ExpectIdentifier("a column's name"); });
}

std::string TokenStream::ExpectString(std::string_view what) {
  if (Peek().kind != TokenKind::kString) {
    Fail(fmt::format("{} in single quotes", what));
  }
  return Next().text;
}

int64_t TokenStream::ExpectInteger(std::string_view what, int64_t minimum, int64_t maximum) {
  const std::optional<int64_t> value =
      Peek().kind == TokenKind::kNumber ? ParseInt64(Peek().text) : std::nullopt;
  if (!value || *value < minimum || *value > maximum) {
    Fail(fmt::format("{} from {} to {}", what, minimum, maximum));
  }
  Next();
  return *value;
}

std::string_view TokenStream::SourceOf(const Token& token) const {
  return source_.substr(token.span.begin, token.span.end - token.span.begin);
}

std::string TokenStream::Suggestion() const {
  std::vector<std::string> keywords;
  for (const std::string_view phrase : tried_) {
    const std::string_view word = phrase.substr(0, phrase.find(' '));
    if (word == Peek().text) {
      return fmt::format(" Did you mean '{}'?", phrase);
    }
    if (word.size() > 2 && word[0] >= 'A' && word[0] <= 'Z') {
      keywords.emplace_back(word);
    }
  }
  // A misspelt keyword is often taken for an alias, so that the parser stops just after it.
  for (const Token* token : {&Peek(), &tokens_[position_ == 0 ? 0 : position_ - 1]}) {
    if (token->kind == TokenKind::kWord && !IsReserved(token->text)) {
      if (std::string suggestion = DidYouMean(token->text, keywords); !suggestion.empty()) {
        return suggestion;
      }
    }
  }
  if (Peek().kind == TokenKind::kWord && IsReserved(Peek().text)) {
    return fmt::format(" It is reserved: to use it as a name, write `{}`.", SourceOf(Peek()));
  }
  return "";
}

void TokenStream::Fail(std::string_view what) const {
  std::string expected(what);
  if (expected.empty()) {
    const size_t count = std::min(tried_.size(), kMaxListedPhrases);
    expected = fmt::format("one of {}", fmt::join(tried_.end() - count, tried_.end(), ", "));
  }
  const std::string found =
      AtEnd() ? "the end of the text" : fmt::format("'{:.40}'", SourceOf(Peek()));
  throw UserError("Expected {}, but found {}.{}", expected, found, Suggestion()).At(Peek().span);
}

void TokenStream::Refuse(std::initializer_list<std::string_view> phrases) const {
  for (const std::string_view phrase : phrases) {
    if (At(phrase)) {
      throw UserError("{} is not supported.", phrase).At(Peek().span);
    }
  }
}

void TokenStream::Repeat(size_t weight) {
  repeated_ += weight;
  if (repeated_ > kMaxRepeatedTokens) {
    throw UserError("This expression is too complex. Compute a part of it in a view or subquery.")
        .At(Peek().span);
  }
}

TokenStream::Level::Level(TokenStream& stream) : stream_(stream), outer_deepest_(stream.deepest_) {
  stream_.deepest_ = stream_.depth_++;
  Sink();
}

TokenStream::Level::~Level() {
  --stream_.depth_;
  stream_.deepest_ = std::max(stream_.deepest_, outer_deepest_);
}

void TokenStream::Level::Sink() {
  if (++stream_.deepest_ > kMaxDepth) {
    throw UserError("This is nested or chained more than {} levels deep. Split it up.", kMaxDepth)
        .At(stream_.Peek().span);
  }
}

}  // namespace moulin::sql
