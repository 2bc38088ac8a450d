#include "expr/type_rules.h"

#include <algorithm>

#include "expr/expr.h"

namespace moulin {
namespace {

Type CommonNumber(const Type& left, const Type& right) {
  if (!left.Is(TypeId::kDecimal) && !right.Is(TypeId::kDecimal)) {
    return Type(std::max(left.id(), right.id()));
  }
  if (left.IsFloating() || right.IsFloating()) return Type::Double();
  const Type one = AsDecimal(left);
  const Type other = AsDecimal(right);
  // When 38 digits can't hold both, those before the point are kept.
  const int whole = std::max(one.precision() - one.scale(), other.precision() - other.scale());
  const int scale =
      std::min(std::max(one.scale(), other.scale()), Type::kMaxDecimalPrecision - whole);
  return Type::Decimal(whole + scale, scale);
}

std::optional<Type> CommonNested(const Type& left, const Type& right) {
  Schema fields = left.fields();
  if (fields.size() != right.fields().size()) return std::nullopt;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::optional<Type> common = FindCommonType(fields[i].type, right.fields()[i].type);
    if (!common) return std::nullopt;
    fields[i].type = *common;
  }
  return left.WithFields(std::move(fields));
}

std::optional<Type> CommonValues(const Type& left, const Type& right) {
  if (left.Is(TypeId::kNull)) return right;
  if (right.Is(TypeId::kNull)) return left;
  if (left.IsNumeric() && right.IsNumeric()) return CommonNumber(left, right);
  const int precision = std::max(left.precision(), right.precision());
  if ((left.IsString() && right.IsString()) || (left.IsBinary() && right.IsBinary())) {
    if (left.SameValues(right)) return left;
    return Type(left.IsString() ? TypeId::kVarchar : TypeId::kVarbinary, precision);
  }
  if (left.IsTimestamp() && right.IsTimestamp()) {
    return Type(std::max(left.id(), right.id()), precision);
  }
  if (left.id() != right.id()) return std::nullopt;
  return left.IsNested() ? CommonNested(left, right) : Type(left.id(), precision);
}

bool AllFields(const Type& from, const Type& to, bool (*allowed)(const Type&, const Type&)) {
  return from.id() == to.id() &&
         std::ranges::equal(from.fields(), to.fields(), allowed, &Field::type, &Field::type);
}

}  // namespace

Type AsDecimal(const Type& exact_number) {
  if (exact_number.Is(TypeId::kDecimal)) return exact_number;
  static constexpr int kDigits[] = {3, 5, 10, 19};
  MOULIN_CHECK(exact_number.IsInteger());
  const int width = static_cast<int>(exact_number.id()) - static_cast<int>(TypeId::kTinyInt);
  return Type::Decimal(kDigits[width], 0);
}

std::optional<Type> FindCommonType(const Type& left, const Type& right) {
  const std::optional<Type> common = CommonValues(left, right);
  if (!common) return std::nullopt;
  return common->WithNullable(left.nullable() || right.nullable());
}

Type CommonType(const std::vector<Type>& types) {
  Type common = types.at(0);
  for (const Type& type : types) {
    const std::optional<Type> wider = FindCommonType(common, type);
    if (!wider) {
      throw UserError("The types {} and {} can't be mixed. CAST one to the other.",
                      common.Nullable(), type.Nullable());
    }
    common = *wider;
  }
  return common;
}

bool CanAssign(const Type& from, const Type& to) {
  if (from.Is(TypeId::kNull)) return true;
  if (to.IsInteger()) return from.IsInteger() && from.id() <= to.id();
  if (to.IsNumeric())
    return from.IsNumeric() && !(from.Is(TypeId::kDouble) && to.Is(TypeId::kFloat));
  if (to.IsString()) return from.IsString();
  if (to.IsBinary()) return from.IsBinary();
  if (to.IsTimestamp()) return from.IsTimestamp();
  if (IsPointInTime(to) && from.Is(TypeId::kTimestamp)) return true;
  return AllFields(from, to, CanAssign);
}

bool CanCast(const Type& from, const Type& to) {
  if (from.Is(TypeId::kSymbol)) return false;
  if (from.Is(TypeId::kNull) || to.IsString()) return true;
  if (from.IsString()) return !to.IsNested() && !to.IsInterval() && !to.Is(TypeId::kNull);
  if (to.Is(TypeId::kBoolean) && from.IsNumeric()) return true;
  if (to.IsNumeric() && (from.IsNumeric() || from.Is(TypeId::kBoolean))) return true;
  if (to.IsBinary()) return from.IsBinary();
  if (IsPointInTime(from) && IsPointInTime(to)) {
    return from.IsTimestamp() || to.IsTimestamp() || from.id() == to.id();
  }
  if (from.IsInteger() && to.IsInterval()) return from.layout() == to.layout();
  return AllFields(from, to, CanCast);
}

}  // namespace moulin
