#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "data/column.h"
#include "data/column_builder.h"

namespace moulin {

// One value in its physical form, for literals, partition values and statistics. Never for rows
// on a data path. Integer layouts hold int64_t and floating ones double; a list holds its items,
// and a struct its fields.
class Value {
 public:
  using List = std::vector<Value>;

  Value() = default;  // NULL
  explicit Value(bool value) : content_(value) {}
  explicit Value(int value) : content_(static_cast<int64_t>(value)) {}
  explicit Value(int64_t value) : content_(value) {}
  explicit Value(Int128 value) : content_(value) {}
  explicit Value(double value) : content_(value) {}
  explicit Value(std::string value) : content_(std::move(value)) {}
  explicit Value(const char* value) : content_(std::string(value)) {}
  explicit Value(List values) : content_(std::move(values)) {}

  bool is_null() const { return content_.index() == 0; }
  bool boolean() const { return std::get<bool>(content_); }
  int64_t integer() const { return std::get<int64_t>(content_); }
  Int128 decimal() const { return std::get<Int128>(content_); }
  double floating() const { return std::get<double>(content_); }
  const std::string& bytes() const { return std::get<std::string>(content_); }
  const List& list() const { return std::get<List>(content_); }

  // Sameness, not SQL's equality: NULL is NULL, NaN is NaN, and 0.0 is not -0.0.
  bool operator==(const Value& other) const;
  // For two scalars of one layout, neither NULL nor NaN. Bytes are unsigned; -0.0 is before 0.0.
  bool IsBefore(const Value& other) const;

 private:
  std::variant<std::monostate, bool, int64_t, Int128, double, std::string, List> content_;
};

Value ValueAt(const Column& column, int row);
void AppendValue(ColumnBuilder& builder, const Value& value);
Column Repeat(const Type& type, const Value& value, int count);

}  // namespace moulin
