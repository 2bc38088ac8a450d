#pragma once

#include "base/random.h"
#include "data/value.h"

namespace moulin {

// A value from a small domain, so that equal values and edge cases are frequent.
inline Value RandomValue(const Type& type, Random& random) {
  if (type.nullable() && random.Below(5) == 0) return {};
  const int64_t number = static_cast<int64_t>(random.Below(7)) * 40 - 120;
  Value::List parts;
  switch (type.layout()) {
    case Layout::kBits:
      return Value(number > 0);
    case Layout::kInt128:
      return Value(static_cast<Int128>(number) * INT64_MAX);
    case Layout::kFloat:
    case Layout::kDouble:
      return Value(static_cast<double>(number) / 16);
    case Layout::kBytes: {
      std::string bytes(random.Below(4), 'a');
      for (char& byte : bytes) byte = "\0a\xFF\1"[random.Below(4)];
      return Value(bytes);
    }
    case Layout::kList:
      for (auto n = random.Below(3); n > 0; --n) parts.push_back(RandomValue(type.item(), random));
      return Value(parts);
    case Layout::kStruct:
      for (const Field& field : type.fields()) parts.push_back(RandomValue(field.type, random));
      return Value(parts);
    default:
      return Value(number);
  }
}

inline Column RandomColumn(const Type& type, int size, Random& random) {
  ColumnBuilder builder(type);
  for (int row = 0; row < size; ++row) AppendValue(builder, RandomValue(type, random));
  return builder.Finish();
}

inline std::vector<Value> ValuesOf(const Column& column) {
  std::vector<Value> values;
  for (int row = 0; row < column.size(); ++row) values.push_back(ValueAt(column, row));
  return values;
}

// At least one type of every layout.
inline std::vector<Type> SampleTypes() {
  return TypesOf(Type::Parse("ROW<a BOOLEAN, b TINYINT, c SMALLINT, d INT NOT NULL, e BIGINT, "
                             "f FLOAT, g DOUBLE, h DECIMAL(38, 2), i BYTES, j ARRAY<BYTES>, "
                             "k MAP<INT, ARRAY<BOOLEAN>>, l ROW<x INT, y BYTES>>")
                     .fields());
}

}  // namespace moulin
