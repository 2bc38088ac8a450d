#pragma once

#include <string>

#include "data/column.h"
#include "data/type.h"

namespace moulin {

struct TextStyle {
  char date_time_separator = ' ';
  // As Java's BigDecimal writes a number without its trailing zeros: 10.00 is "1E+1".
  bool scientific_decimals = false;
};

// Writes a value that is neither null nor nested, as ScalarParser reads it.
void AppendScalar(std::string& out, const Type& type, const Column& column, int row,
                  const TextStyle& style);

// Whether text formats write the type's values without quotes.
inline bool IsWrittenBare(const Type& type) {
  return type.IsNumeric() || type.IsInterval() || type.Is(TypeId::kBoolean);
}

}  // namespace moulin
