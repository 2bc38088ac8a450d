// Prefix, infix and postfix operators, by precedence climbing.

#include "sql/grammar.h"

namespace moulin::sql {
namespace {

ExpressionPtr NegatedIf(bool negated, ExpressionPtr expression) {
  const Span span = expression->span;
  return negated ? CallOf("NOT", {std::move(expression)}, span) : expression;
}

std::optional<Precedence> NextOperator(const TokenStream& in) {
  static constexpr std::pair<std::string_view, Precedence> kOperators[] = {
      {"OR", Precedence::kOr},
      {"AND", Precedence::kAnd},
      {"IS", Precedence::kIs},
      {"=", Precedence::kComparison},
      {"<>", Precedence::kComparison},
      {"!=", Precedence::kComparison},
      {"<", Precedence::kComparison},
      {"<=", Precedence::kComparison},
      {">", Precedence::kComparison},
      {">=", Precedence::kComparison},
      {"OVERLAPS", Precedence::kComparison},
      {"NOT", Precedence::kPredicate},
      {"BETWEEN", Precedence::kPredicate},
      {"IN", Precedence::kPredicate},
      {"LIKE", Precedence::kPredicate},
      {"SIMILAR", Precedence::kPredicate},
      {"+", Precedence::kSum},
      {"-", Precedence::kSum},
      {"*", Precedence::kProduct},
      {"/", Precedence::kProduct},
      {"%", Precedence::kProduct},
      {"||", Precedence::kProduct},
  };
  in.Refuse({"ILIKE", "RLIKE", "COLLATE"});
  for (const auto& [text, precedence] : kOperators) {
    if (in.At(text)) {
      return precedence;
    }
  }
  return std::nullopt;
}

ExpressionPtr ReadPrefixed(TokenStream& in) {
  const Span begin = in.Peek().span;
  if (in.At("NOT")) {
    in.Next();
    ExpressionPtr operand = ReadOperand(in, Precedence::kNot);
    return CallOf("NOT", {std::move(operand)}, in.SpanFrom(begin));
  }
  if (!in.At("-") && !in.At("+")) {
    return ReadPrimary(in);
  }
  const std::string& sign = in.Next().text;
  // The sign is part of the number, so that -2147483648 is an INT.
  if (sign == "-" && in.Peek().kind == TokenKind::kNumber) {
    const std::string text = sign + in.Next().text;
    return LiteralOf(Literal::Kind::kNumber, text, in.SpanFrom(begin));
  }
  ExpressionPtr operand = ReadOperand(in, Precedence::kSign);
  return CallOf(sign, {std::move(operand)}, in.SpanFrom(begin));
}

// A whole run of ANDs, or of ORs, is one call.
ExpressionPtr ReadJunction(TokenStream& in, ExpressionPtr first, Precedence precedence) {
  const std::string_view name = precedence == Precedence::kOr ? "OR" : "AND";
  const Span begin = first->span;
  Expressions operands = {std::move(first)};
  while (in.Accept(name)) {
    operands.push_back(ReadOperand(in, Tighter(precedence)));
  }
  return CallOf(name, std::move(operands), in.SpanFrom(begin));
}

ExpressionPtr ReadIs(TokenStream& in, const ExpressionPtr& left) {
  in.Expect("IS");
  const bool negated = in.Accept("NOT");
  const std::string_view test =
      in.ExpectAny({"NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT FROM", "JSON"});
  Expressions operands = {left};
  if (test == "JSON") {
    const std::string_view kind = in.AcceptAny({"VALUE", "SCALAR", "ARRAY", "OBJECT"});
    const Span span = in.SpanFrom(left->span);
    operands.push_back(LiteralOf(Literal::Kind::kSymbol, kind.empty() ? "VALUE" : kind, span));
    return NegatedIf(negated, CallOf("IS JSON", std::move(operands), span));
  }
  if (test == "DISTINCT FROM") {
    operands.push_back(ReadOperand(in, Precedence::kPredicate));
  }
  return CallOf(fmt::format("IS {}{}", negated ? "NOT " : "", test == "UNKNOWN" ? "NULL" : test),
                std::move(operands), in.SpanFrom(left->span));
}

ExpressionPtr ReadQuantified(TokenStream& in, const ExpressionPtr& left,
                             std::string_view comparison, Subquery::Kind kind) {
  Subquery subquery = {kind, ReadQueryInParentheses(in), left, std::string(comparison)};
  return std::make_shared<Expression>(std::move(subquery), in.SpanFrom(left->span));
}

ExpressionPtr ReadOverlaps(TokenStream& in, const ExpressionPtr& left) {
  Expressions operands;
  for (const ExpressionPtr& period : {left, ReadOperand(in, Precedence::kPredicate)}) {
    const Call* pair = period->As<Call>();
    if (pair == nullptr || pair->name != "ROW" || pair->arguments.size() != 2) {
      throw UserError("Each side of OVERLAPS is a pair: (start, end) or (start, interval).")
          .At(period->span);
    }
    operands.insert(operands.end(), pair->arguments.begin(), pair->arguments.end());
  }
  return CallOf("OVERLAPS", std::move(operands), in.SpanFrom(left->span));
}

ExpressionPtr ReadComparison(TokenStream& in, const ExpressionPtr& left) {
  std::string_view name = in.Next().text;
  if (name == "OVERLAPS") {
    return ReadOverlaps(in, left);
  }
  name = name == "!=" ? "<>" : name;
  if (in.At("ALL (") || in.At("ANY (") || in.At("SOME (")) {
    const bool all = in.Next().text == "ALL";
    return ReadQuantified(in, left, name, all ? Subquery::Kind::kAll : Subquery::Kind::kAny);
  }
  ExpressionPtr right = ReadOperand(in, Precedence::kPredicate);
  return CallOf(name, {left, std::move(right)}, in.SpanFrom(left->span));
}

ExpressionPtr ReadPredicate(TokenStream& in, const ExpressionPtr& left) {
  const bool negated = in.Accept("NOT");
  const std::string_view name = in.ExpectAny(
      {"BETWEEN SYMMETRIC", "BETWEEN ASYMMETRIC", "BETWEEN", "IN", "LIKE", "SIMILAR TO"});
  Expressions operands = {left};
  if (name == "IN") {
    if (in.At("(") && in.AtQuery(1)) {
      return NegatedIf(negated, ReadQuantified(in, left, "=", Subquery::Kind::kAny));
    }
    const Expressions list = in.ListInParentheses(ReadExpression);
    operands.insert(operands.end(), list.begin(), list.end());
  } else {
    operands.push_back(ReadOperand(in, Precedence::kSum));
    if (name.starts_with("BETWEEN")) {
      in.Expect("AND");
      operands.push_back(ReadOperand(in, Precedence::kSum));
    } else if (in.Accept("ESCAPE")) {
      operands.push_back(ReadOperand(in, Precedence::kSum));
    }
  }
  return NegatedIf(negated, CallOf(name == "BETWEEN ASYMMETRIC" ? "BETWEEN" : name,
                                   std::move(operands), in.SpanFrom(left->span)));
}

ExpressionPtr ReadOperation(TokenStream& in, const ExpressionPtr& left, Precedence precedence) {
  switch (precedence) {
    case Precedence::kOr:
    case Precedence::kAnd:
      return ReadJunction(in, left, precedence);
    case Precedence::kIs:
      return ReadIs(in, left);
    case Precedence::kComparison:
      return ReadComparison(in, left);
    case Precedence::kPredicate:
      return ReadPredicate(in, left);
    default: {
      const std::string& name = in.Next().text;
      ExpressionPtr right = ReadOperand(in, Tighter(precedence));
      return CallOf(name, {left, std::move(right)}, in.SpanFrom(left->span));
    }
  }
}

}  // namespace

ExpressionPtr CallOf(std::string_view name, Expressions arguments, Span span) {
  return std::make_shared<Expression>(Call{std::string(name), std::move(arguments)}, span);
}

ExpressionPtr LiteralOf(Literal::Kind kind, std::string_view text, Span span) {
  return std::make_shared<Expression>(Literal{kind, std::string(text)}, span);
}

ExpressionPtr ReadOperand(TokenStream& in, Precedence loosest) {
  TokenStream::Level level(in);
  ExpressionPtr left = ReadPrefixed(in);
  for (auto next = NextOperator(in); next && *next >= loosest; next = NextOperator(in)) {
    level.Sink();
    left = ReadOperation(in, left, *next);
  }
  return left;
}

ExpressionPtr ReadExpression(TokenStream& in) { return ReadOperand(in, Precedence::kOr); }

}  // namespace moulin::sql
