// The clauses of the JSON functions. Each clause becomes arguments, with its default if absent:
//   JSON_EXISTS(json, path, on error)
//   JSON_VALUE(json, path, NULL of the result's type, on empty, default, on error, default)
//   JSON_QUERY(json, path, NULL of the result's type, wrapper, on empty, on error)
//   JSON_OBJECT(on null, key, value, ...) and JSON_ARRAY(on null, value, ...)

#include <limits>

#include "sql/grammar.h"

namespace moulin::sql {
namespace {

ExpressionPtr Symbol(const TokenStream& in, std::string_view text) {
  return LiteralOf(Literal::Kind::kSymbol, text, in.Peek().span);
}

ExpressionPtr Null(const TokenStream& in) {
  return LiteralOf(Literal::Kind::kNull, "", in.Peek().span);
}

Expressions ReadDocumentAndPath(TokenStream& in) {
  Expressions arguments = {ReadExpression(in)};
  in.Expect(",");
  arguments.push_back(ReadExpression(in));
  return arguments;
}

ExpressionPtr ReadReturning(TokenStream& in) {
  Cast cast = {Null(in), {TypeKind::kVarChar, std::numeric_limits<int32_t>::max()}};
  if (in.Accept("RETURNING")) {
    cast.type = ReadType(in);
    cast.type.nullable = true;
  }
  return std::make_shared<Expression>(std::move(cast), in.Peek().span);
}

Expressions ReadExists(TokenStream& in) {
  Expressions arguments = ReadDocumentAndPath(in);
  const std::string_view on_error = in.AcceptAny({"TRUE", "FALSE", "UNKNOWN", "ERROR"});
  if (!on_error.empty()) {
    in.Expect("ON ERROR");
  }
  arguments.push_back(Symbol(in, on_error.empty() ? "FALSE" : on_error));
  return arguments;
}

Expressions ReadValue(TokenStream& in) {
  Expressions arguments = ReadDocumentAndPath(in);
  arguments.push_back(ReadReturning(in));
  arguments.insert(arguments.end(), {Symbol(in, "NULL"), Null(in), Symbol(in, "NULL"), Null(in)});
  while (true) {
    const std::string_view behaviour = in.AcceptAny({"NULL", "ERROR", "DEFAULT"});
    if (behaviour.empty()) {
      return arguments;
    }
    const ExpressionPtr value = behaviour == "DEFAULT" ? ReadExpression(in) : Null(in);
    const size_t slot = in.ExpectAny({"ON EMPTY", "ON ERROR"}) == "ON EMPTY" ? 3 : 5;
    arguments[slot] = Symbol(in, behaviour);
    arguments[slot + 1] = value;
  }
}

Expressions ReadJsonQuery(TokenStream& in) {
  Expressions arguments = ReadDocumentAndPath(in);
  arguments.push_back(ReadReturning(in));
  const std::string_view wrapper =
      in.AcceptAny({"WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH"});
  if (!wrapper.empty()) {
    in.Accept("ARRAY");
    in.Expect("WRAPPER");
  }
  arguments.push_back(Symbol(in, wrapper.empty()     ? "WITHOUT"
                                 : wrapper == "WITH" ? "WITH UNCONDITIONAL"
                                                     : wrapper));
  arguments.insert(arguments.end(), 2, Symbol(in, "NULL"));
  while (true) {
    const std::string_view behaviour =
        in.AcceptAny({"NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT"});
    if (behaviour.empty()) {
      return arguments;
    }
    const size_t slot = in.ExpectAny({"ON EMPTY", "ON ERROR"}) == "ON EMPTY" ? 4 : 5;
    arguments[slot] = Symbol(in, behaviour);
  }
}

Expressions ReadConstructor(TokenStream& in, bool is_object) {
  Expressions arguments = {Symbol(in, is_object ? "NULL" : "ABSENT")};
  if (!in.At(")") && !in.At("NULL ON NULL") && !in.At("ABSENT ON NULL")) {
    do {
      if (is_object) {
        // KEY is not reserved, so it may be the column that holds the key.
        if (!in.At("KEY VALUE") && !in.At("KEY :")) {
          in.Accept("KEY");
        }
        arguments.push_back(ReadExpression(in));
        in.ExpectAny({"VALUE", ":", ","});
      }
      arguments.push_back(ReadExpression(in));
    } while (in.Accept(","));
  }
  if (const std::string_view on_null = in.AcceptAny({"NULL", "ABSENT"}); !on_null.empty()) {
    in.Expect("ON NULL");
    arguments[0] = Symbol(in, on_null);
  }
  return arguments;
}

}  // namespace

std::optional<Expressions> ReadJsonArguments(TokenStream& in, std::string_view name) {
  if (name == "JSON_EXISTS") {
    return ReadExists(in);
  }
  if (name == "JSON_VALUE") {
    return ReadValue(in);
  }
  if (name == "JSON_QUERY") {
    return ReadJsonQuery(in);
  }
  if (name == "JSON_OBJECT" || name == "JSON_OBJECTAGG") {
    return ReadConstructor(in, true);
  }
  if (name == "JSON_ARRAY" || name == "JSON_ARRAYAGG") {
    return ReadConstructor(in, false);
  }
  return std::nullopt;
}

}  // namespace moulin::sql
