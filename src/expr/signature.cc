#include "expr/signature.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace moulin {
namespace {

Type TypeOf(Parameter::Kind kind) {
  switch (kind) {
    case Parameter::kBinary:
      return Type::Bytes();
    case Parameter::kInt:
      return Type::Int();
    case Parameter::kBigInt:
      return Type::BigInt();
    case Parameter::kDouble:
      return Type::Double();
    case Parameter::kBoolean:
      return Type::Boolean();
    default:
      return Type::String();
  }
}

bool Accepts(Parameter::Kind kind, const Type& type) {
  const bool is_null = type.Is(TypeId::kNull);
  switch (kind) {
    case Parameter::kText:
      return is_null || type.IsString();
    case Parameter::kBinary:
      return is_null || type.IsBinary();
    case Parameter::kTextOrBinary:
      return is_null || type.IsString() || type.IsBinary();
    case Parameter::kInt:
    case Parameter::kBigInt:
      return is_null || type.IsInteger();
    case Parameter::kDouble:
      return is_null || type.IsNumeric();
    case Parameter::kBoolean:
      return is_null || type.Is(TypeId::kBoolean);
    case Parameter::kArray:
      return type.Is(TypeId::kArray);
    case Parameter::kMap:
      return type.Is(TypeId::kMap);
    default:
      return type.Is(TypeId::kSymbol) == (kind == Parameter::kSymbol);
  }
}

// Stops counting once the budget is spent.
void CountNodes(const Expr& expr, int& budget) {
  --budget;
  for (size_t i = 0; i < expr.args.size() && budget > 0; ++i) CountNodes(*expr.args[i], budget);
}

}  // namespace

bool PendingCall::AnyNullable() const {
  return std::ranges::any_of(args, [](const ExprPtr& arg) { return arg->type.nullable(); });
}

void PendingCall::Refuse() const {
  std::vector<std::string> given;
  for (const ExprPtr& arg : args) {
    const bool is_symbol = arg->type.Is(TypeId::kSymbol);
    given.push_back(is_symbol ? arg->value.bytes() : arg->type.Nullable().ToString());
  }
  throw UserError("Can't apply {} to ({}). It is used as: {}", name, fmt::join(given, ", "),
                  syntax);
}

void PendingCall::Require(bool condition) const {
  if (!condition) Refuse();
}

void PendingCall::RequireCount(size_t fewest, size_t most) const {
  Require(size() >= fewest && size() <= most);
}

const std::string& PendingCall::SymbolAt(size_t index) const {
  Require(index < size() && type(index).Is(TypeId::kSymbol));
  return args[index]->value.bytes();
}

const Value& PendingCall::LiteralAt(size_t index) const {
  if (!args[index]->IsLiteral() || args[index]->value.is_null()) {
    throw UserError("Argument {} of {} must be a literal other than NULL.", index + 1, name);
  }
  return args[index]->value;
}

void PendingCall::CoerceAt(size_t index, const Type& target) {
  args[index] = Coerce(args[index], target);
}

Type PendingCall::Unify(size_t first, size_t step) {
  std::vector<Type> types;
  for (size_t i = first; i < size(); i += step) types.push_back(type(i));
  const Type common = CommonType(types);
  for (size_t i = first; i < size(); i += step) CoerceAt(i, common);
  return common;
}

ExprPtr PendingCall::Returning(const Type& result) {
  return ReturningExactly(result.WithNullable(result.nullable() || AnyNullable()));
}

ExprPtr PendingCall::ReturningExactly(const Type& result) {
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::kCall, .type = result, .function = std::string(name), .args = args});
}

void ConformAt(PendingCall& call, size_t index, Parameter::Kind kind) {
  const Type& type = call.type(index);
  call.Require(Accepts(kind, type));
  const bool needs_type = type.Is(TypeId::kNull) && kind != Parameter::kAny;
  if (needs_type || (kind >= Parameter::kInt && kind <= Parameter::kDouble)) {
    call.CoerceAt(index, TypeOf(kind));
  }
}

void Conform(PendingCall& call, const std::vector<Parameter>& parameters) {
  // Check everything first, so that a refusal shows the arguments as they were given.
  call.RequireCount(0, parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    call.Require(i < call.size() ? Accepts(parameters[i].kind, call.type(i))
                                 : parameters[i].fallback.has_value());
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (i < call.size()) {
      ConformAt(call, i, parameters[i].kind);
    } else {
      call.args.push_back(MakeLiteral(*parameters[i].fallback, TypeOf(parameters[i].kind)));
    }
  }
}

Resolver Signature(std::vector<Parameter> parameters, Type result) {
  return [parameters = std::move(parameters), result = std::move(result)](PendingCall& call) {
    Conform(call, parameters);
    return call.Returning(result);
  };
}

Resolver SynonymOf(std::string_view name) {
  return [name](PendingCall& call) { return MakeCall(name, call.args); };
}

const ExprPtr& Reused(const ExprPtr& argument) {
  int budget = 20'000;
  CountNodes(*argument, budget);
  if (budget <= 0) {
    throw UserError("This expression is too complex. Compute a part of it in a view or subquery.");
  }
  return argument;
}

}  // namespace moulin
