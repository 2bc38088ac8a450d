#include "connectors/iceberg/filter_predicate.h"

#include <cmath>

#include "iceberg/single_value.h"

namespace moulin {
namespace {

using iceberg::Predicate;
using Kind = Predicate::Kind;

constexpr int kMicros = 6;

// Whether a cast leaves each value as metadata holds it.
bool KeepsValues(const Type& from, const Type& to) {
  if (from.IsInteger()) return to.IsInteger() && from.id() <= to.id();
  if (from.IsFloating()) return to.Is(TypeId::kDouble);
  return (from.IsTimestamp() || from.Is(TypeId::kDecimal)) && from.id() == to.id() &&
         from.scale() == to.scale() && from.precision() <= to.precision();
}

// Whether the literal's value can be held against the column's bounds as it is.
bool IsComparable(const Type& column, const Expr& literal) {
  if (!literal.IsLiteral() || literal.value.is_null()) return false;
  const Type& type = literal.type;
  if (column.IsInteger()) return type.IsInteger();
  if (column.IsFloating()) return type.IsFloating() && !std::isnan(literal.value.floating());
  if (column.Is(TypeId::kVarchar)) return type.IsString();
  if (column.id() != type.id()) return false;
  return column.Is(TypeId::kDate) || (column.IsTimestamp() && type.precision() <= kMicros) ||
         (column.Is(TypeId::kDecimal) && column.scale() == type.scale());
}

class Translator {
 public:
  explicit Translator(const ParquetFields& columns) : columns_(columns) {}

  Predicate Translate(const Expr& filter) const {
    const ExprList& args = filter.args;
    if (filter.IsCall("AND") || filter.IsCall("OR") || filter.IsCall("IN")) return Combine(filter);
    if (filter.IsCall("IS NOT NULL")) return About(*args[0], Kind::kInRange);
    // Writers differ on whether a field is null where the ROW around it is.
    if (filter.IsCall("IS NULL") && args[0]->IsColumn()) return About(*args[0], Kind::kIsNull);
    if (filter.IsCall("LIKE") && args.size() == 2) return StartsLike(*args[0], *args[1]);
    for (const char* relation : {"=", "<", "<=", ">", ">="}) {
      if (!filter.IsCall(relation)) continue;
      const bool is_mirrored = args[0]->IsLiteral();
      return Compare(*args[is_mirrored ? 1 : 0], relation, *args[is_mirrored ? 0 : 1], is_mirrored);
    }
    return {};
  }

 private:
  const ParquetField* FieldOf(const Expr& value) const {
    if (value.IsColumn()) return &columns_[value.index];
    if (value.IsCall("CAST") && KeepsValues(value.args[0]->type, value.type))
      return FieldOf(*value.args[0]);
    const ParquetField* row = value.kind == Expr::Kind::kField ? FieldOf(*value.args[0]) : nullptr;
    return row != nullptr ? &row->children[value.index] : nullptr;
  }

  Predicate About(const Expr& value, Kind kind) const {
    const ParquetField* field = FieldOf(value);
    if (field == nullptr || field->type.IsNested() ||
        (field->type.IsTimestamp() && field->type.precision() > kMicros)) {
      return {};
    }
    return {.kind = kind, .field_id = field->id, .type = iceberg::StoredType(field->type)};
  }

  Predicate Compare(const Expr& value, std::string_view relation, const Expr& literal,
                    bool is_mirrored = false) const {
    Predicate range = About(value, Kind::kInRange);
    if (range.kind != Kind::kInRange) return {};
    const Type& declared = FieldOf(value)->type;
    if (!IsComparable(declared, literal)) return {};
    range.lowest = range.highest = iceberg::InStoredUnit(literal.type, literal.value);
    range.is_open = relation == "<" || relation == ">";
    if (declared.IsFloating() && literal.value.floating() == 0) {
      range.lowest = Value(-0.0);
      range.highest = Value(0.0);
      range.is_open = false;
    }
    // A column that is declared coarser than it is stored loses up to a second when it is read.
    if (declared.IsTimestamp() && declared.precision() < kMicros &&
        !(range.is_open && literal.type.precision() <= declared.precision())) {
      range.highest = Value(range.highest.integer() + 1'000'000);
    }
    if (relation != "=")
      (relation.starts_with('<') != is_mirrored ? range.lowest : range.highest) = Value();
    return range;
  }

  Predicate StartsLike(const Expr& value, const Expr& pattern) const {
    Predicate range = Compare(value, "=", pattern);
    if (range.kind != Kind::kInRange) return {};
    const std::string& text = pattern.value.bytes();
    const std::string prefix = text.substr(0, text.find_first_of("%_\\"));
    range.lowest = Value(prefix);
    range.highest = Value(prefix + '\xFF');  // which follows every character
    return range;
  }

  Predicate Combine(const Expr& filter) const {
    Predicate all{.kind = filter.IsCall("AND") ? Kind::kAll : Kind::kAny};
    const bool is_in = filter.IsCall("IN");
    for (size_t i = is_in ? 1 : 0; i < filter.args.size(); ++i) {
      const Predicate part =
          is_in ? Compare(*filter.args[0], "=", *filter.args[i]) : Translate(*filter.args[i]);
      if (part.kind == all.kind) {
        all.parts.insert(all.parts.end(), part.parts.begin(), part.parts.end());
      } else {
        all.parts.push_back(part);
      }
    }
    return all;
  }

  const ParquetFields& columns_;
};

}  // namespace

Predicate PredicateOf(const ExprList& filters, const ParquetFields& columns) {
  Predicate all;
  for (const ExprPtr& filter : filters) all.parts.push_back(Translator(columns).Translate(*filter));
  return all;
}

}  // namespace moulin
