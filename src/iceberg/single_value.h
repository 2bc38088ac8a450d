#pragma once

#include <map>
#include <string>
#include <string_view>

#include "data/partition_transform.h"
#include "data/type.h"
#include "data/value.h"

namespace moulin::iceberg {

// A value of a column of `type` as metadata, and every Value in this layer, holds it: with times
// and timestamps in microseconds.
Value InStoredUnit(const Type& type, const Value& value);
Value InOwnUnit(const Type& type, const Value& value);

// The specification's binary form of a bound.
std::string BoundToBytes(const Type& type, const Value& value);
// NULL if the bytes are not a bound of that type, or of one that was promoted to it.
Value BoundFromBytes(const Type& type, std::string_view bytes);
// As that, for a field's entry in a file's bounds, if it has one.
Value BoundIn(const std::map<int, Value>& bounds, int field_id, const Type& type);

// Bounds of a string or binary type, cut to `length` characters or bytes. There may be no upper
// one.
Value ShortenLowerBound(const Type& type, const Value& bound, size_t length);
Value ShortenUpperBound(const Type& type, const Value& bound, size_t length);

// A partition value as people read it, such as "2026-03" for a month.
std::string DescribePartitionValue(Transform transform, const Type& source, const Value& value);

}  // namespace moulin::iceberg
