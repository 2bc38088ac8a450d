#pragma once

#include "data/column.h"
#include "data/time_zone.h"

namespace moulin {

enum class BytesStyle : uint8_t {
  kDecoded,  // as UTF-8, which CAST does
  kLiteral,  // as x'01ff', which the SQL client does
};

// Each value as a string. A null stays null, but one inside a collection or row reads "NULL".
Column ValuesAsText(const Column& column, const Type& type, BytesStyle style, TimeZone& zone);

}  // namespace moulin
