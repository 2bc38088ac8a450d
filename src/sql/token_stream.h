#pragma once

#include <initializer_list>
#include <type_traits>

#include "sql/expression.h"
#include "sql/lexer.h"

namespace moulin::sql {

// The parser's place in the tokens. It remembers what was looked for there, to explain a mistake.
// A "phrase" is keywords and punctuation with a space between each two, such as "IF NOT EXISTS".
// Phrases must outlive the stream.
class TokenStream {
 public:
  explicit TokenStream(std::string_view source);

  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();
  bool AtEnd() const { return Peek().kind == TokenKind::kEnd; }
  // From `begin` to the end of the last token taken.
  Span SpanFrom(Span begin) const;

  bool At(std::string_view phrase, size_t ahead = 0) const;
  bool Accept(std::string_view phrase);
  void Expect(std::string_view phrase);
  // The first of `phrases` that is here, or "".
  std::string_view AcceptAny(std::initializer_list<std::string_view> phrases);
  std::string_view ExpectAny(std::initializer_list<std::string_view> phrases);

  bool AtIdentifier(size_t ahead = 0) const;
  // Whether a query starts here, perhaps inside parentheses.
  bool AtQuery(size_t ahead = 0) const;

  // `what` completes "Expected ...".
  Identifier ExpectIdentifier(std::string_view what);
  Path ExpectPath(std::string_view what);
  std::vector<Identifier> ExpectColumnList();  // in parentheses
  std::string ExpectString(std::string_view what);
  int64_t ExpectInteger(std::string_view what, int64_t minimum, int64_t maximum);

  // One or more items, with commas between them.
  template <typename Parse>
  auto List(Parse parse) {
    std::vector<std::invoke_result_t<Parse, TokenStream&>> items;
    do {
      items.push_back(parse(*this));
    } while (Accept(","));
    return items;
  }

  template <typename Parse>
  auto ListInParentheses(Parse parse) {
    Expect("(");
    auto items = List(parse);
    Expect(")");
    return items;
  }

  // Without `what`, the message lists the phrases that were tried here.
  [[noreturn]] void Fail(std::string_view what = {}) const;
  // Fails if one of `phrases` is here, saying that it is not supported.
  void Refuse(std::initializer_list<std::string_view> phrases) const;

  // The tokens taken so far, counting again those of subtrees that appear more than once.
  size_t Weight() const { return position_ + repeated_; }
  // Bounds the size that the tree would have if no subtree were shared.
  void Repeat(size_t weight);

  // One level of the tree, alive while that level is parsed. It enforces kMaxDepth.
  class Level {
   public:
    explicit Level(TokenStream& stream);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();
    // All that was parsed at this level becomes the child of a new node, as in `a + b + c`.
    void Sink();

   private:
    TokenStream& stream_;
    const int outer_deepest_;
  };

 private:
  std::string_view SourceOf(const Token& token) const;
  std::string Suggestion() const;

  const std::string_view source_;
  const std::vector<Token> tokens_;
  std::vector<uint32_t> closers_;  // for each "(", the index of its ")"
  size_t position_ = 0;
  std::vector<std::string_view> tried_;
  size_t repeated_ = 0;
  int depth_ = 0;
  int deepest_ = 0;
};

}  // namespace moulin::sql
