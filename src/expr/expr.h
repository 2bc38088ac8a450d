#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/type.h"
#include "data/value.h"

namespace moulin {

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using ExprList = std::vector<ExprPtr>;

// A typed scalar expression over the columns of one input. Immutable.
//
// Compiled plans store exactly these fields, so a call is resolved for good: `function`, the
// arguments and `type` must choose the same kernel in every later release.
struct Expr {
  enum class Kind : uint8_t { kColumn, kLiteral, kField, kCall };

  Kind kind;
  Type type;
  int index = 0;         // kColumn: of the input; kField: of the ROW in args[0]
  Value value;           // kLiteral
  std::string function;  // kCall: in upper case, such as "AND", "=", "+" or "CAST"
  ExprList args;         // with every implicit cast made explicit

  bool IsColumn() const { return kind == Kind::kColumn; }
  bool IsLiteral() const { return kind == Kind::kLiteral; }
  bool IsCall(std::string_view name) const { return kind == Kind::kCall && function == name; }
};

ExprPtr MakeColumn(int index, Type type);
// The literal's type is nullable only if `value` is NULL.
ExprPtr MakeLiteral(Value value, const Type& type);
// A number as SQL text writes it, such as "-7", "1.50" or "1e3", with Flink's type for it.
ExprPtr MakeNumberLiteral(std::string_view text);
ExprPtr MakeField(ExprPtr row, int index);

// Finds the function, coerces the arguments and infers the type. `name` is in any case. An unknown
// name or wrong arguments are the user's mistake; the caller adds the span.
ExprPtr MakeCall(std::string_view name, ExprList args);
// CAST or TRY_CAST to `type`, whose own nullability is ignored.
ExprPtr MakeCast(ExprPtr value, const Type& type, bool is_try = false);
// As MakeCast, but gives `value` itself if it already has the type's values.
ExprPtr Coerce(ExprPtr value, const Type& type);

// Whether INSERT may put a `from` into a column of type `to` without a CAST.
bool CanAssign(const Type& from, const Type& to);
// The type of a UNION's or VALUES' column. If there is none, that is the user's mistake.
Type CommonType(const std::vector<Type>& types);

bool IsScalarFunction(std::string_view name);
std::vector<std::string> ScalarFunctionNames();
// The reference page of the scalar functions, in Markdown.
std::string FunctionReference();

// Whether the same row always gives the same value: not so with RAND() or CURRENT_TIMESTAMP.
bool IsDeterministic(const Expr& expr);
bool Equals(const Expr& left, const Expr& right);
// For EXPLAIN, with the input's column names.
std::string ToString(const Expr& expr, const std::vector<std::string>& column_names);

}  // namespace moulin
