#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// What the wanted rows have in common, in terms that statistics can disprove. It may let through
// more than is wanted, and by default lets through everything.
struct Predicate {
  enum class Kind : uint8_t { kAll, kAny, kInRange, kIsNull };
  using RangeOf = std::function<ValueRange(int field_id, const Type& type)>;

  bool MayHold(const RangeOf& range_of) const;
  // What follows for the partition values, by the ids of the spec's fields.
  Predicate Project(const PartitionSpec& spec) const;
  // If it asks for one of some values of one field: a part for each. Else none.
  std::vector<const Predicate*> AsLookUp() const;

  Kind kind = Kind::kAll;
  std::vector<Predicate> parts;  // of kAll and kAny
  int field_id = 0;
  Type type;
  // Of kInRange, in the stored unit. NULL is no limit.
  Value lowest;
  Value highest;
  // Whether the limits themselves are left out.
  bool is_open = false;
};

}  // namespace moulin::iceberg
