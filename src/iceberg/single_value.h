#pragma once

#include <string>
#include <string_view>

#include "data/type.h"
#include "data/value.h"

namespace moulin::iceberg {

// Metadata holds times and timestamps in microseconds, whatever a column's own unit is. So does
// every Value in this layer.
int64_t MicrosPerTick(const Type& type);
// A value of a column of `type`, as metadata holds it.
Value InStoredUnit(const Type& type, const Value& value);

// The specification's binary form of a bound.
std::string BoundToBytes(const Type& type, const Value& value);
// NULL if the bytes are not a bound of that type, or of one that was promoted to it.
Value BoundFromBytes(const Type& type, std::string_view bytes);

// Bounds of a string or binary type, cut to `length` characters or bytes. There may be no upper
// one.
Value ShortenLowerBound(const Type& type, const Value& bound, size_t length);
Value ShortenUpperBound(const Type& type, const Value& bound, size_t length);

// The first `length` characters of a string, or bytes of a binary.
std::string_view PrefixOf(const Type& type, std::string_view value, size_t length);

}  // namespace moulin::iceberg
