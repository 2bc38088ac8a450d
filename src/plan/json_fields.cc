#include "plan/json_fields.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "data/decimal.h"
#include "data/floating_text.h"

namespace moulin {
namespace {

using nlohmann::json;

// Numbers that JSON could round are strings, and bytes that are not text are a list of numbers.
json WriteValue(const Value& value, const Type& type) {
  if (value.is_null()) return nullptr;
  std::string text;
  json parts = json::array();
  switch (type.layout()) {
    case Layout::kBits:
      return value.boolean();
    case Layout::kInt128:
      AppendDecimal(text, value.decimal(), type.scale());
      return text;
    case Layout::kFloat:
    case Layout::kDouble:
      AppendFloating(text, value.floating());
      return text;
    case Layout::kBytes:
      if (ValidUtf8Prefix(value.bytes()) == value.bytes().size()) return value.bytes();
      return std::vector<uint8_t>(value.bytes().begin(), value.bytes().end());
    case Layout::kList:
    case Layout::kStruct:
      for (const Value& part : value.list()) {
        parts.push_back(WriteValue(
            part, type.Is(TypeId::kRow) ? type.fields()[parts.size()].type : type.item()));
      }
      return parts;
    default:
      return value.integer();
  }
}

Value ReadValue(const json& in, const Type& type) {
  if (in.is_null()) return {};
  Value::List parts;
  switch (type.layout()) {
    case Layout::kBits:
      return Value(in.get<bool>());
    case Layout::kInt128:
      return Value(ParseDecimal(in.get<std::string>(), Type::kMaxDecimalPrecision, type.scale())
                       .unscaled.value());
    case Layout::kFloat:
    case Layout::kDouble:
      return Value(ParseFloating<double>(in.get<std::string>()).value());
    case Layout::kBytes: {
      if (in.is_string()) return Value(in.get<std::string>());
      const auto bytes = in.get<std::vector<uint8_t>>();
      return Value(std::string(bytes.begin(), bytes.end()));
    }
    case Layout::kList:
    case Layout::kStruct:
      for (const json& part : in) {
        parts.push_back(ReadValue(
            part, type.Is(TypeId::kRow) ? type.fields().at(parts.size()).type : type.item()));
      }
      return Value(std::move(parts));
    default:
      return Value(in.get<int64_t>());
  }
}

json WriteExpr(const Expr& expr) {
  json out = {{"type", expr.type.ToString()}};
  if (expr.IsColumn()) out["column"] = expr.index;
  if (expr.IsLiteral()) out["literal"] = WriteValue(expr.value, expr.type);
  if (expr.kind == Expr::Kind::kField) out["field"] = expr.index;
  if (expr.kind == Expr::Kind::kCall) out["call"] = expr.function;
  for (const ExprPtr& arg : expr.args) out["of"].push_back(WriteExpr(*arg));
  return out;
}

ExprPtr ReadExpr(const json& in) {
  auto expr = std::make_shared<Expr>(
      Expr{Expr::Kind::kLiteral, Type::Parse(in.at("type").get<std::string>())});
  if (in.contains("literal")) {
    expr->value = ReadValue(in["literal"], expr->type);
  } else if (in.contains("call")) {
    expr->kind = Expr::Kind::kCall;
    expr->function = in["call"];
  } else {
    expr->kind = in.contains("field") ? Expr::Kind::kField : Expr::Kind::kColumn;
    expr->index = in.at(in.contains("field") ? "field" : "column");
  }
  if (!in.contains("of")) return expr;
  for (const json& arg : in["of"]) expr->args.push_back(ReadExpr(arg));
  return expr;
}

}  // namespace

void Fields::Transfer(ExprPtr& expr) {
  if (reading_) {
    expr = ReadExpr(json_);
  } else if (expr) {
    json_ = WriteExpr(*expr);
  }
}

void Fields::Transfer(Type& type) {
  if (reading_) {
    type = Type::Parse(json_.get<std::string>());
  } else {
    json_ = type.ToString();
  }
}

void Fields::Transfer(TableDefinition& table) {
  if (reading_) {
    table = TableFromJson(json_);
  } else {
    json_ = ToJson(table);
  }
}

size_t Fields::TransferChoice(size_t index, const std::vector<std::string_view>& names) {
  if (!reading_) {
    json_ = names.at(index);
    return index;
  }
  const auto name = json_.get<std::string>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw UserError("It holds '{}', which only a newer Moulin knows.", name);
  return found - names.begin();
}

}  // namespace moulin
