#pragma once

#include <optional>

#include "data/type.h"

namespace moulin {

// The narrowest type that holds the values of both, if there is one.
std::optional<Type> FindCommonType(const Type& left, const Type& right);
// A DECIMAL as it is, or the narrowest one that holds every value of an integer type.
Type AsDecimal(const Type& exact_number);
bool CanCast(const Type& from, const Type& to);

// DATE, TIME, TIMESTAMP or TIMESTAMP_LTZ.
inline bool IsPointInTime(const Type& type) {
  return type.id() >= TypeId::kDate && type.id() <= TypeId::kTimestampLtz;
}

}  // namespace moulin
