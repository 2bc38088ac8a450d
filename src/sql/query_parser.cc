// SELECT, VALUES, set operations, and the WITH, ORDER BY and LIMIT around them.

#include <limits>

#include "base/text.h"
#include "sql/grammar.h"

namespace moulin::sql {
namespace {

// Keys and values in hints may be strings, names or numbers.
std::string ReadHintWord(TokenStream& in) {
  if (in.Peek().kind == TokenKind::kString || in.Peek().kind == TokenKind::kNumber) {
    return in.Next().text;
  }
  std::string word;
  for (const Identifier& part : in.ExpectPath("a name or a string")) {
    word += (word.empty() ? "" : ".") + part.text;
  }
  return word;
}

Hint ReadHint(TokenStream& in) {
  const Identifier name = in.ExpectIdentifier("a hint's name");
  Hint hint = {.name = ToUpper(name.text)};
  if (!in.Accept("( )") && in.Accept("(")) {
    do {
      const Span begin = in.Peek().span;
      std::string key = ReadHintWord(in);
      if (in.Accept("=")) {
        hint.options.push_back({std::move(key), ReadHintWord(in), in.SpanFrom(begin)});
      } else {
        hint.arguments.push_back(std::move(key));
      }
    } while (in.Accept(","));
    in.Expect(")");
  }
  hint.span = in.SpanFrom(name.span);
  return hint;
}

SelectItem ReadSelectItem(TokenStream& in) {
  if (in.At("*")) {
    return {std::make_shared<Expression>(Star{}, in.Next().span)};
  }
  if (in.At("FROM")) {
    in.Fail("an expression");
  }
  SelectItem item = {ReadExpression(in)};
  if (item.expression->As<Star>() == nullptr) {
    item.alias = ReadAlias(in);
  }
  return item;
}

ExpressionPtr ReadGroupItem(TokenStream& in) {
  const TokenStream::Level level(in);
  const Span begin = in.Peek().span;
  if (in.Accept("( )")) {
    return CallOf("ROW", {}, in.SpanFrom(begin));
  }
  const std::string_view name = in.AcceptAny({"GROUPING SETS", "ROLLUP", "CUBE"});
  if (name.empty()) {
    return ReadExpression(in);
  }
  Expressions items =
      in.ListInParentheses(name == "GROUPING SETS" ? ReadGroupItem : ReadExpression);
  return CallOf(name, std::move(items), in.SpanFrom(begin));
}

NamedWindow ReadNamedWindow(TokenStream& in) {
  Identifier name = in.ExpectIdentifier("a window's name");
  in.Expect("AS");
  return {std::move(name), ReadWindow(in)};
}

Select ReadSelect(TokenStream& in) {
  Select select;
  select.hints = ReadHints(in);
  select.distinct = in.AcceptAny({"DISTINCT", "ALL"}) == "DISTINCT";
  select.items = in.List(ReadSelectItem);
  if (in.Accept("FROM")) {
    select.from = ReadFrom(in);
  }
  if (in.Accept("WHERE")) {
    select.where = ReadExpression(in);
  }
  if (in.Accept("GROUP BY")) {
    select.group_by = in.List(ReadGroupItem);
  }
  if (in.Accept("HAVING")) {
    select.having = ReadExpression(in);
  }
  if (in.Accept("WINDOW")) {
    select.windows = in.List(ReadNamedWindow);
  }
  if (in.Accept("QUALIFY")) {
    select.qualify = ReadExpression(in);
  }
  return select;
}

Select ReadExplicitTable(TokenStream& in, Span begin) {
  TableReference table = {in.ExpectPath("a table's name"), ReadHints(in)};
  const Span span = in.SpanFrom(begin);
  return {.items = {{std::make_shared<Expression>(Star{}, span)}},
          .from = std::make_shared<Relation>(Relation{.node = std::move(table), .span = span})};
}

Expressions ReadRow(TokenStream& in) {
  if (in.At("ROW (")) {
    in.Next();
  } else if (!in.At("(") || in.AtQuery(1)) {
    return {ReadExpression(in)};
  }
  return in.ListInParentheses(ReadExpression);
}

std::shared_ptr<Query> ReadTerm(TokenStream& in) {
  const auto query = std::make_shared<Query>();
  const Span begin = in.Peek().span;
  if (in.At("(")) {
    query->body = ReadQueryInParentheses(in);
  } else if (in.Accept("SELECT")) {
    query->body = ReadSelect(in);
  } else if (in.Accept("VALUES")) {
    query->body = Values{in.List(ReadRow)};
  } else if (in.Accept("TABLE")) {
    query->body = ReadExplicitTable(in, begin);
  } else {
    in.Fail("a query");
  }
  query->span = in.SpanFrom(begin);
  return query;
}

// INTERSECT binds more tightly than UNION and EXCEPT.
std::shared_ptr<Query> ReadSetOperations(TokenStream& in, bool only_intersect) {
  TokenStream::Level level(in);
  const auto read_operand = [&] {
    return only_intersect ? ReadTerm(in) : ReadSetOperations(in, true);
  };
  std::shared_ptr<Query> left = read_operand();
  while (true) {
    const std::string_view name =
        only_intersect ? in.AcceptAny({"INTERSECT"}) : in.AcceptAny({"UNION", "EXCEPT"});
    if (name.empty()) {
      return left;
    }
    level.Sink();
    SetOperation operation = {.left = left};
    operation.kind = only_intersect    ? SetOperation::Kind::kIntersect
                     : name == "UNION" ? SetOperation::Kind::kUnion
                                       : SetOperation::Kind::kExcept;
    operation.all = in.AcceptAny({"ALL", "DISTINCT"}) == "ALL";
    operation.right = read_operand();
    left = std::make_shared<Query>(
        Query{.body = std::move(operation), .span = in.SpanFrom(left->span)});
  }
}

WithItem ReadWithItem(TokenStream& in) {
  in.Refuse({"RECURSIVE"});
  WithItem item = {in.ExpectIdentifier("a name for the query")};
  if (in.At("(")) {
    item.columns = in.ExpectColumnList();
  }
  in.Expect("AS");
  item.query = ReadQueryInParentheses(in);
  return item;
}

void ReadLimit(TokenStream& in, Query& query) {
  // Half the range, so that the limit and the offset can be added.
  const auto read_count = [&] {
    return in.ExpectInteger("a number of rows", 0, std::numeric_limits<int64_t>::max() / 2);
  };
  const auto read_limit = [&] {
    if (!query.limit && in.Accept("LIMIT") && !in.Accept("ALL")) {
      query.limit = read_count();
    }
  };
  read_limit();
  if (in.Accept("OFFSET")) {
    query.offset = read_count();
    in.AcceptAny({"ROWS", "ROW"});
    read_limit();
  }
  if (!query.limit && in.Accept("FETCH")) {
    in.ExpectAny({"FIRST", "NEXT"});
    query.limit = in.Peek().kind == TokenKind::kNumber ? read_count() : 1;
    in.ExpectAny({"ROWS", "ROW"});
    in.Expect("ONLY");
  }
}

}  // namespace

std::vector<Hint> ReadHints(TokenStream& in) {
  if (!in.Accept("/*+")) {
    return {};
  }
  std::vector<Hint> hints = in.List(ReadHint);
  in.Expect("*/");
  return hints;
}

std::optional<Identifier> ReadAlias(TokenStream& in) {
  if (in.Accept("AS") || in.AtIdentifier()) {
    return in.ExpectIdentifier("an alias");
  }
  return std::nullopt;
}

std::optional<Identifier> ReadArgumentName(TokenStream& in) {
  if (!in.At("=>", 1)) {
    return std::nullopt;
  }
  // Nothing else can come before an arrow, so a reserved word such as OFFSET needs no quotes.
  Identifier name = {in.Peek().text, in.Peek().span};
  if (in.Peek().kind == TokenKind::kWord && !in.AtIdentifier()) {
    in.Next();
  } else {
    name = in.ExpectIdentifier("an argument's name");
  }
  in.Expect("=>");
  return name;
}

QueryPtr ReadQuery(TokenStream& in) {
  TokenStream::Level level(in);
  const Span begin = in.Peek().span;
  std::vector<WithItem> with;
  if (in.Accept("WITH")) {
    with = in.List(ReadWithItem);
  }
  const std::shared_ptr<Query> query = ReadSetOperations(in, false);
  query->with = std::move(with);
  if (in.Accept("ORDER BY")) {
    query->order_by = in.List(ReadOrderItem);
  }
  ReadLimit(in, *query);
  query->span = in.SpanFrom(begin);
  return query;
}

}  // namespace moulin::sql
