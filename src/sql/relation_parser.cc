// The FROM clause: tables, derived tables, table functions and joins.

#include "base/text.h"
#include "sql/grammar.h"

namespace moulin::sql {
namespace {

RelationPtr ReadTableOfArgument(TokenStream& in) {
  Relation relation = {.span = in.Peek().span};
  if (in.At("(") && in.AtQuery(1)) {
    relation.node = DerivedTable{ReadQueryInParentheses(in)};
  } else {
    const bool parenthesised = in.Accept("(");
    relation.node = TableReference{in.ExpectPath("a table's name"), ReadHints(in)};
    if (parenthesised) {
      in.Expect(")");
    }
  }
  relation.span = in.SpanFrom(relation.span);
  return std::make_shared<Relation>(std::move(relation));
}

TableArgument ReadTableArgument(TokenStream& in) {
  TableArgument argument = {.span = in.Peek().span};
  argument.name = ReadArgumentName(in);
  if (in.Accept("DESCRIPTOR")) {
    argument.descriptor = in.ExpectColumnList();
  } else if (in.Accept("TABLE") || (in.At("(") && in.AtQuery(1))) {
    argument.table = ReadTableOfArgument(in);
    if (in.Accept("PARTITION BY")) {
      argument.partition_by =
          in.At("(") ? in.ListInParentheses(ReadExpression) : Expressions{ReadPrimary(in)};
    }
  } else {
    argument.value = ReadExpression(in);
  }
  argument.span = in.SpanFrom(argument.span);
  return argument;
}

TableFunction ReadTableFunction(TokenStream& in, bool lateral) {
  TableFunction function = {.lateral = lateral};
  function.name = ToUpper(in.ExpectIdentifier("a table function").text);
  if (!in.Accept("( )")) {
    function.arguments = in.ListInParentheses(ReadTableArgument);
  }
  return function;
}

Relation ReadSource(TokenStream& in, bool lateral) {
  lateral = in.Accept("LATERAL") || lateral;
  if (in.Accept("UNNEST")) {
    return {Unnest{in.ListInParentheses(ReadExpression), in.Accept("WITH ORDINALITY")}};
  }
  if (in.Accept("TABLE (")) {
    Relation relation = {ReadTableFunction(in, lateral)};
    in.Expect(")");
    return relation;
  }
  if (in.At("(") && in.AtQuery(1)) {
    return {DerivedTable{ReadQueryInParentheses(in), lateral}};
  }
  if (in.Accept("(")) {
    Relation relation = *ReadFrom(in);
    in.Expect(")");
    return relation;
  }
  if (in.AtIdentifier() && in.At("(", 1)) {
    return {ReadTableFunction(in, lateral)};
  }
  return {TableReference{in.ExpectPath("a table's name"), ReadHints(in)}};
}

RelationPtr ReadRelation(TokenStream& in, bool lateral = false) {
  const TokenStream::Level level(in);
  const Span begin = in.Peek().span;
  Relation relation = ReadSource(in, lateral);
  if (in.Accept("FOR")) {
    in.Expect("SYSTEM_TIME AS OF");
    relation.as_of = ReadOperand(in, Precedence::kSum);
  }
  if (std::optional<Identifier> alias = ReadAlias(in)) {
    relation.alias = std::move(alias);
    relation.column_aliases = in.At("(") ? in.ExpectColumnList() : std::vector<Identifier>();
  }
  in.Refuse({"MATCH_RECOGNIZE", "TABLESAMPLE", "PIVOT", "UNPIVOT"});
  relation.span = in.SpanFrom(begin);
  return std::make_shared<Relation>(std::move(relation));
}

std::optional<Join::Kind> ReadJoinKeywords(TokenStream& in) {
  const std::string_view word = in.AcceptAny({"JOIN", "INNER", "LEFT", "RIGHT", "FULL"});
  if (word.empty()) {
    return std::nullopt;
  }
  if (word == "JOIN") {
    return Join::Kind::kInner;
  }
  if (word != "INNER") {
    in.Accept("OUTER");
  }
  in.Expect("JOIN");
  return word == "INNER"   ? Join::Kind::kInner
         : word == "LEFT"  ? Join::Kind::kLeft
         : word == "RIGHT" ? Join::Kind::kRight
                           : Join::Kind::kFull;
}

// The operator and right side of a join, if one is here.
std::optional<Join> ReadJoin(TokenStream& in) {
  const Span begin = in.Peek().span;
  if (in.Accept(",") || in.Accept("CROSS JOIN")) {
    return Join{.right = ReadRelation(in)};
  }
  if (in.Accept("CROSS APPLY")) {
    return Join{.right = ReadRelation(in, true)};
  }
  if (in.Accept("OUTER APPLY")) {
    return Join{.kind = Join::Kind::kLeft,
                .right = ReadRelation(in, true),
                .condition = LiteralOf(Literal::Kind::kBoolean, "TRUE", begin)};
  }
  const bool natural = in.Accept("NATURAL");
  const std::optional<Join::Kind> kind = ReadJoinKeywords(in);
  if (!kind && natural) {
    in.Fail("JOIN");
  }
  if (!kind) {
    return std::nullopt;
  }
  Join join = {.kind = *kind, .right = ReadRelation(in), .natural = natural};
  if (natural) {
    return join;
  }
  if (in.Accept("ON")) {
    join.condition = ReadExpression(in);
  } else if (in.Accept("USING")) {
    join.using_columns = in.ExpectColumnList();
  } else {
    in.Fail("ON or USING");
  }
  return join;
}

}  // namespace

RelationPtr ReadFrom(TokenStream& in) {
  TokenStream::Level level(in);
  RelationPtr left = ReadRelation(in);
  while (std::optional<Join> join = ReadJoin(in)) {
    level.Sink();
    join->left = left;
    left = std::make_shared<Relation>(
        Relation{.node = std::move(*join), .span = in.SpanFrom(left->span)});
  }
  return left;
}

}  // namespace moulin::sql
