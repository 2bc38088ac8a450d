#include "data/value.h"

#include <cmath>
#include <compare>

namespace moulin {

bool Value::operator==(const Value& other) const {
  const auto* left = std::get_if<double>(&content_);
  const auto* right = std::get_if<double>(&other.content_);
  if (left == nullptr || right == nullptr) return content_ == other.content_;
  if (std::isnan(*left)) return std::isnan(*right);
  return *left == *right && std::signbit(*left) == std::signbit(*right);
}

bool Value::IsBefore(const Value& other) const {
  if (std::holds_alternative<bool>(content_)) return !boolean() && other.boolean();
  if (std::holds_alternative<int64_t>(content_)) return integer() < other.integer();
  if (std::holds_alternative<Int128>(content_)) return decimal() < other.decimal();
  if (std::holds_alternative<std::string>(content_)) return bytes() < other.bytes();
  return std::strong_order(floating(), other.floating()) < 0;
}

Value ValueAt(const Column& column, int row) {
  if (column.IsNull(row)) return {};
  Value::List parts;
  switch (column.layout()) {
    case Layout::kBits:
      return Value(column.At<bool>(row));
    case Layout::kInt128:
      return Value(column.At<Int128>(row));
    case Layout::kFloat:
      return Value(static_cast<double>(column.At<float>(row)));
    case Layout::kDouble:
      return Value(column.At<double>(row));
    case Layout::kBytes:
      return Value(std::string(column.BytesAt(row)));
    case Layout::kList:
      for (int item = column.offsets()[row]; item < column.offsets()[row + 1]; ++item) {
        parts.push_back(ValueAt(column.items(), item));
      }
      return Value(std::move(parts));
    case Layout::kStruct:
      for (const Column& field : column.children()) parts.push_back(ValueAt(field, row));
      return Value(std::move(parts));
    default:
      return Value(column.IntegerAt(row));
  }
}

void AppendValue(ColumnBuilder& builder, const Value& value) {
  if (value.is_null()) return builder.AppendNull();
  switch (builder.layout()) {
    case Layout::kBits:
      return builder.Append(value.boolean());
    case Layout::kInt128:
      return builder.Append(value.decimal());
    case Layout::kFloat:
      return builder.Append(static_cast<float>(value.floating()));
    case Layout::kDouble:
      return builder.Append(value.floating());
    case Layout::kBytes:
      return builder.AppendBytes(value.bytes());
    case Layout::kList:
      for (const Value& item : value.list()) AppendValue(builder.items(), item);
      return builder.EndList();
    case Layout::kStruct:
      for (size_t i = 0; i < value.list().size(); ++i)
        AppendValue(builder.field(i), value.list()[i]);
      return builder.EndStruct();
    default:
      return builder.AppendInteger(value.integer());
  }
}

Column Repeat(const Type& type, const Value& value, int count) {
  ColumnBuilder builder(type);
  AppendValue(builder, value);
  const Column one = builder.Finish();
  return count == 1 ? one : Take(one, RowList(count, 0));
}

}  // namespace moulin
