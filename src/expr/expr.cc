#include "expr/expr.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/decimal.h"
#include "data/floating_text.h"
#include "expr/function.h"

namespace moulin {
namespace {

std::string LiteralText(const Expr& literal) {
  const Type& type = literal.type;
  if (literal.value.is_null()) return "NULL";
  if (type.Is(TypeId::kSymbol)) return literal.value.bytes();
  if (type.IsString()) return Quote(literal.value.bytes(), '\'');
  const Column text = DisplayText(Repeat(type, literal.value, 1), type, {Environment::System()});
  if (type.id() < TypeId::kDate || type.IsNested()) return std::string(text.BytesAt(0));
  const std::string name = type.ToString();
  return name.substr(0, name.find_first_of(" (")) + " " + Quote(text.BytesAt(0), '\'');
}

bool IsInfix(const Expr& expr) {
  if (expr.kind != Expr::Kind::kCall || expr.args.size() < 2) return false;
  const std::string& name = expr.function;
  return name[0] < 'A' || name == "||" || name == "AND" || name == "OR" ||
         name.ends_with("DISTINCT FROM");
}

}  // namespace

ExprPtr MakeColumn(int index, Type type) {
  return std::make_shared<const Expr>(Expr{Expr::Kind::kColumn, std::move(type), index});
}

ExprPtr MakeLiteral(Value value, const Type& type) {
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kLiteral,
                                           .type = type.WithNullable(value.is_null()),
                                           .value = std::move(value)});
}

ExprPtr MakeNumberLiteral(std::string_view text) {
  if (text.find_first_of("eE") != std::string_view::npos) {
    const std::optional<double> number = ParseFloating<double>(text);
    if (!number || std::isinf(*number)) throw UserError("{} is out of DOUBLE's range.", text);
    return MakeLiteral(Value(*number), Type::Double());
  }
  if (text.ends_with('.')) text.remove_suffix(1);
  if (const std::optional<int64_t> number = ParseInt64(text)) {
    const bool fits_int = *number == static_cast<int32_t>(*number);
    return MakeLiteral(Value(*number), fits_int ? Type::Int() : Type::BigInt());
  }
  const size_t point = text.find('.');
  const auto scale = static_cast<int>(point == text.npos ? 0 : text.size() - point - 1);
  const auto precision = static_cast<int>(std::ranges::count_if(text, IsDigit));
  if (precision > Type::kMaxDecimalPrecision) {
    throw UserError("{} has more than 38 digits. Add 'e0' to make it a DOUBLE.", text);
  }
  const std::optional<Int128> unscaled = ParseDecimal(text, precision, scale).unscaled;
  if (!unscaled) throw UserError("'{}' is not a number.", text);
  return MakeLiteral(Value(*unscaled), Type::Decimal(precision, scale));
}

ExprPtr MakeField(ExprPtr row, int index) {
  const Type& field = row->type.fields().at(index).type;
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::kField,
           .type = field.WithNullable(field.nullable() || row->type.nullable()),
           .index = index,
           .args = {row}});
}

bool IsDeterministic(const Expr& expr) {
  const Function* function = FindFunction(expr.function);
  return (function == nullptr || function->deterministic) &&
         std::ranges::all_of(expr.args, [](const ExprPtr& arg) { return IsDeterministic(*arg); });
}

bool Equals(const Expr& left, const Expr& right) {
  return &left == &right ||
         (left.kind == right.kind && left.index == right.index && left.function == right.function &&
          left.type.SameValues(right.type) && left.value == right.value &&
          std::ranges::equal(left.args, right.args, [](const ExprPtr& one, const ExprPtr& other) {
            return Equals(*one, *other);
          }));
}

std::string ToString(const Expr& expr, const std::vector<std::string>& column_names) {
  if (expr.IsLiteral()) return LiteralText(expr);
  if (expr.IsColumn()) {
    const bool is_named = expr.index < std::ssize(column_names);
    return is_named ? column_names[expr.index] : fmt::format("${}", expr.index);
  }
  const bool is_postfix = expr.function.starts_with("IS ") && expr.args.size() == 1;
  std::vector<std::string> args;
  for (const ExprPtr& arg : expr.args) {
    const std::string text = ToString(*arg, column_names);
    args.push_back((is_postfix || IsInfix(expr)) && IsInfix(*arg) ? "(" + text + ")" : text);
  }
  if (expr.kind == Expr::Kind::kField) {
    return args[0] + "." + expr.args[0]->type.fields()[expr.index].name;
  }
  if (is_postfix) return args[0] + " " + expr.function;
  if (IsInfix(expr)) return fmt::format("{}", fmt::join(args, " " + expr.function + " "));
  if (expr.function.ends_with("CAST")) args[0] += " AS " + expr.type.Nullable().ToString();
  return fmt::format("{}({})", expr.function, fmt::join(args, ", "));
}

}  // namespace moulin
