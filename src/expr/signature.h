#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "expr/expr.h"

namespace moulin {

// A call whose arguments are being checked and coerced.
struct PendingCall {
  std::string_view name;
  std::string_view syntax;
  ExprList args;

  size_t size() const { return args.size(); }
  const Type& type(size_t index) const { return args[index]->type; }
  bool AnyNullable() const;

  // Refuses the call, showing its arguments' types and the right syntax.
  [[noreturn]] void Refuse() const;
  void Require(bool condition) const;
  void RequireCount(size_t fewest, size_t most = SIZE_MAX) const;
  const std::string& SymbolAt(size_t index) const;
  // The value of an argument that must be a literal, and not NULL.
  const Value& LiteralAt(size_t index) const;

  void CoerceAt(size_t index, const Type& target);
  // Coerces the arguments at first, first + step, ... to their common type, and returns it.
  Type Unify(size_t first = 0, size_t step = 1);

  // The finished call. It is nullable if `result` is, or if any argument is.
  ExprPtr Returning(const Type& result);
  // The finished call, with exactly that type.
  ExprPtr ReturningExactly(const Type& result);
};

using Resolver = std::function<ExprPtr(PendingCall& call)>;

// What a function takes in one position.
struct Parameter {
  enum Kind : uint8_t {
    kText,
    kBinary,
    kTextOrBinary,
    kInt,     // any integer, as an INT
    kBigInt,  // any integer, as a BIGINT
    kDouble,  // any number, as a DOUBLE
    kBoolean,
    kArray,
    kMap,
    kSymbol,
    kAny,
  };

  Parameter(Kind accepted) : kind(accepted) {}
  Parameter(Kind accepted, Value absent) : kind(accepted), fallback(std::move(absent)) {}

  Kind kind;
  std::optional<Value> fallback;  // stands in for an argument that is left out
};

// Checks the arguments, coerces them and fills in those left out.
void Conform(PendingCall& call, const std::vector<Parameter>& parameters);
void ConformAt(PendingCall& call, size_t index, Parameter::Kind kind);

// For a function whose result has one type: see PendingCall::Returning.
Resolver Signature(std::vector<Parameter> parameters, Type result);
// For a second name of a function.
Resolver SynonymOf(std::string_view name);

// For rewrites that use an argument more than once. Nesting those doubles the tree each time, so
// this refuses an argument that is too large.
const ExprPtr& Reused(const ExprPtr& argument);

}  // namespace moulin
