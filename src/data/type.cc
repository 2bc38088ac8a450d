#include "data/type.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace moulin {

Type::Type(TypeId id, int precision, int scale) : id_(id), scale_(scale), precision_(precision) {}

Type Type::Array(Type element) {
  return Type(TypeId::kArray).WithFields({{"element", std::move(element)}});
}

Type Type::Map(Type key, Type value) {
  return Type(TypeId::kMap).WithFields({{"key", std::move(key)}, {"value", std::move(value)}});
}

Type Type::Multiset(Type element) {
  return Type(TypeId::kMultiset)
      .WithFields({{"key", std::move(element)}, {"value", Int().NotNull()}});
}

Type Type::Row(Schema fields) { return Type(TypeId::kRow).WithFields(std::move(fields)); }

Layout Type::layout() const {
  switch (id_) {
    case TypeId::kNull:
    case TypeId::kBoolean:
      return Layout::kBits;
    case TypeId::kTinyInt:
      return Layout::kInt8;
    case TypeId::kSmallInt:
      return Layout::kInt16;
    case TypeId::kInt:
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kIntervalMonths:
      return Layout::kInt32;
    case TypeId::kBigInt:
    case TypeId::kTimestamp:
    case TypeId::kTimestampLtz:
    case TypeId::kIntervalMillis:
      return Layout::kInt64;
    case TypeId::kFloat:
      return Layout::kFloat;
    case TypeId::kDouble:
      return Layout::kDouble;
    case TypeId::kDecimal:
      return Layout::kInt128;
    case TypeId::kArray:
    case TypeId::kMap:
    case TypeId::kMultiset:
      return Layout::kList;
    case TypeId::kRow:
      return Layout::kStruct;
    default:
      return Layout::kBytes;
  }
}

const Schema& Type::fields() const {
  static const Schema kNone;
  return fields_ ? *fields_ : kNone;
}

const Type& Type::element() const { return fields().at(0).type; }
const Type& Type::key() const { return fields().at(0).type; }
const Type& Type::value() const { return fields().at(1).type; }
Type Type::item() const { return Is(TypeId::kArray) ? element() : Row(fields()).NotNull(); }

Type Type::WithNullable(bool nullable) const {
  Type changed = *this;
  changed.nullable_ = nullable || Is(TypeId::kNull);
  return changed;
}

Type Type::WithFields(Schema fields) const {
  MOULIN_CHECK(IsNested());
  Type changed = *this;
  changed.fields_ = std::make_shared<const Schema>(std::move(fields));
  return changed;
}

bool Type::operator==(const Type& other) const {
  return id_ == other.id_ && nullable_ == other.nullable_ && precision_ == other.precision_ &&
         scale_ == other.scale_ && fields() == other.fields();
}

bool Type::SameValues(const Type& other) const {
  return id_ == other.id_ && precision_ == other.precision_ && scale_ == other.scale_ &&
         std::ranges::equal(fields(), other.fields(), [](const Field& left, const Field& right) {
           return left.type.SameValues(right.type);
         });
}

std::optional<int> FindField(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Field::name);
  return found == schema.end() ? std::nullopt : std::optional<int>(found - schema.begin());
}

std::vector<std::string> NamesOf(const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  return names;
}

std::vector<Type> TypesOf(const Schema& schema) {
  std::vector<Type> types;
  for (const Field& field : schema) types.push_back(field.type);
  return types;
}

std::vector<int> Sequence(size_t count, int first) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace moulin
