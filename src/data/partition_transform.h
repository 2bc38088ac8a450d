#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/column.h"

namespace moulin {

// Makes a partition value of a column's value, as Iceberg defines it. None depends on a time zone.
struct Transform {
  enum class Kind : uint8_t { kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour, kVoid };

  // As metadata spells it, such as "bucket[16]". Nothing if it is unknown.
  static std::optional<Transform> Parse(std::string_view text);
  std::string ToString() const;
  // Without its argument.
  std::string_view name() const;

  bool AppliesTo(const Type& source) const;
  Type ResultType(const Type& source) const;
  Column Apply(const Type& source, const Column& values) const;

  Kind kind = Kind::kIdentity;
  int argument = 0;
};

// Iceberg holds times and timestamps in microseconds, whatever a column's own unit is.
int64_t MicrosPerTick(const Type& type);
// The first `length` characters of a string, or bytes of a binary.
std::string_view PrefixOf(const Type& type, std::string_view value, size_t length);

}  // namespace moulin
