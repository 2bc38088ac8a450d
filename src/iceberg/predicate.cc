#include "iceberg/predicate.h"

#include <algorithm>
#include <cmath>

#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

using Kind = Predicate::Kind;

bool IsPoint(const Predicate& predicate) {
  return predicate.kind == Kind::kInRange && !predicate.lowest.is_null() &&
         predicate.lowest == predicate.highest;
}

bool Overlaps(const Predicate& wanted, const ValueRange& range) {
  // Early writers let NaN into the bounds, which then mean nothing.
  const auto is_nan = [&](const Value& bound) {
    return wanted.type.IsFloating() && !bound.is_null() && std::isnan(bound.floating());
  };
  const auto are_apart = [&](const Value& end, const Value& start) {
    return !end.is_null() && !start.is_null() &&
           (wanted.is_open ? !start.IsBefore(end) : end.IsBefore(start));
  };
  if (is_nan(range.lowest) || is_nan(range.highest)) return true;
  return !are_apart(range.highest, wanted.lowest) && !are_apart(wanted.highest, range.lowest);
}

// NULL if the type can't hold the value.
Value Transformed(Transform transform, const Type& type, const Value& stored) {
  const Value value = InOwnUnit(type, stored);
  const Column column = Repeat(type, value, 1);
  if (ValueAt(column, 0) != value) return {};
  return ValueAt(transform.Apply(type, column), 0);
}

Predicate ProjectLeaf(const Predicate& leaf, const PartitionSpec::Field& field) {
  using enum Transform::Kind;
  const std::optional<Transform> transform = Transform::Parse(field.transform);
  if (!transform || transform->kind == kVoid || !transform->AppliesTo(leaf.type)) return {};
  Predicate projected = leaf;
  projected.field_id = field.id;
  if (transform->kind == kIdentity) return projected;
  projected.type = transform->ResultType(leaf.type);
  if (leaf.kind == Kind::kIsNull) return projected;
  if (transform->kind == kBucket && !IsPoint(leaf)) return {};
  projected.is_open = false;
  projected.lowest = Transformed(*transform, leaf.type, leaf.lowest);
  projected.highest = Transformed(*transform, leaf.type, leaf.highest);
  if (transform->kind == kBucket) return projected;
  if (transform->kind == kTruncate) {
    // Truncation wraps round at the bottom of an integer type.
    const auto wraps = [](const Value& given, const Value& made) {
      return !made.is_null() && given.IsBefore(made);
    };
    if (wraps(leaf.lowest, projected.lowest) || wraps(leaf.highest, projected.highest)) return {};
  } else if (!projected.highest.is_null() && projected.highest.integer() < 0) {
    // Before its release 0.11, the Java library rounded times before 1970 up.
    projected.highest = Value(projected.highest.integer() + 1);
  }
  return projected;
}

}  // namespace

bool Predicate::MayHold(const RangeOf& range_of) const {
  if (const std::vector<const Predicate*> points = AsLookUp(); !points.empty()) {
    const ValueRange range = range_of(points[0]->field_id, points[0]->type);
    return range.may_have_values &&
           std::ranges::any_of(points, [&](auto* point) { return Overlaps(*point, range); });
  }
  const auto may_hold = [&](const Predicate& part) { return part.MayHold(range_of); };
  if (kind == Kind::kAll) return std::ranges::all_of(parts, may_hold);
  if (kind == Kind::kAny) return std::ranges::any_of(parts, may_hold);
  const ValueRange range = range_of(field_id, type);
  if (kind == Kind::kIsNull) return range.may_have_nulls;
  return range.may_have_values && Overlaps(*this, range);
}

Predicate Predicate::Project(const PartitionSpec& spec) const {
  Predicate projected{.kind = kind == Kind::kAny ? Kind::kAny : Kind::kAll};
  for (const Predicate& part : parts) projected.parts.push_back(part.Project(spec));
  for (const PartitionSpec::Field& field : spec.fields) {
    if (field.source_id == field_id && kind != Kind::kAll && kind != Kind::kAny)
      projected.parts.push_back(ProjectLeaf(*this, field));
  }
  return projected.parts.size() == 1 ? projected.parts[0] : projected;
}

std::vector<const Predicate*> Predicate::AsLookUp() const {
  if (IsPoint(*this)) return {this};
  std::vector<const Predicate*> points;
  if (kind != Kind::kAny) return points;
  for (const Predicate& part : parts) {
    if (!IsPoint(part) || part.field_id != parts[0].field_id) return {};
    points.push_back(&part);
  }
  return points;
}

}  // namespace moulin::iceberg
