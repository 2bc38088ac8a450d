#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/column.h"
#include "data/value.h"

namespace moulin::iceberg {

// Makes a partition value of a column's value. No transform depends on a time zone.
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
  // For a folder's name. `value` is in the stored unit.
  std::string Describe(const Type& source, const Value& value) const;

  Kind kind = Kind::kIdentity;
  int argument = 0;
};

}  // namespace moulin::iceberg
