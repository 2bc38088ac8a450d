#include "connectors/iceberg/filter_ranges.h"

#include "iceberg/single_value.h"

namespace moulin {
namespace {

using iceberg::ColumnRange;

// Whether the literal's value can be held against the column's bounds as it is.
bool IsComparable(const Type& column, const Type& literal) {
  if (column.IsInteger()) return literal.IsInteger();
  if (column.Is(TypeId::kVarchar)) return literal.IsString();
  if (column.id() != literal.id()) return false;
  return column.Is(TypeId::kDate) || (column.IsTimestamp() && literal.precision() <= 6) ||
         (column.Is(TypeId::kDecimal) && column.scale() == literal.scale());
}

// Nothing unless it is a column and a literal that its bounds can be held against.
std::optional<ColumnRange> RangeOfEqual(const Expr& column, const Expr& literal,
                                        const ParquetFields& columns) {
  if (!column.IsColumn() || !literal.IsLiteral() || literal.value.is_null() ||
      !IsComparable(column.type, literal.type)) {
    return std::nullopt;
  }
  const Value value = iceberg::InStoredUnit(literal.type, literal.value);
  ColumnRange range{columns[column.index].id, column.type, value, value};
  // A column that is declared coarser than it is stored loses up to a second when it is read.
  if (column.type.IsTimestamp() && column.type.precision() < 6) {
    range.highest = Value(value.integer() + 1'000'000);
  } else {
    range.values = {value};
  }
  return range;
}

// For `=`, IN, and an OR of those on one column.
std::optional<ColumnRange> RangeOfLookUp(const Expr& filter, const ParquetFields& columns) {
  if (filter.IsCall("=") && filter.args[0]->IsLiteral())
    return RangeOfEqual(*filter.args[1], *filter.args[0], columns);
  const bool is_or = filter.IsCall("OR");
  if (!is_or && !filter.IsCall("=") && !filter.IsCall("IN")) return std::nullopt;
  std::optional<ColumnRange> all;
  for (size_t i = is_or ? 0 : 1; i < filter.args.size(); ++i) {
    const std::optional<ColumnRange> part =
        is_or ? RangeOfLookUp(*filter.args[i], columns)
              : RangeOfEqual(*filter.args[0], *filter.args[i], columns);
    if (!part || (all && all->field_id != part->field_id)) return std::nullopt;
    if (!all) {
      all = part;
      continue;
    }
    if (part->lowest.IsBefore(all->lowest)) all->lowest = part->lowest;
    if (all->highest.IsBefore(part->highest)) all->highest = part->highest;
    all->values.insert(all->values.end(), part->values.begin(), part->values.end());
  }
  return all;
}

void AddRanges(const Expr& filter, const ParquetFields& columns, std::vector<ColumnRange>& ranges) {
  if (filter.IsCall("AND")) {
    for (const ExprPtr& part : filter.args) AddRanges(*part, columns, ranges);
  }
  if (std::optional<ColumnRange> range = RangeOfLookUp(filter, columns))
    ranges.push_back(std::move(*range));
  const bool is_less = filter.IsCall("<") || filter.IsCall("<=");
  if (!is_less && !filter.IsCall(">") && !filter.IsCall(">=")) return;
  const bool is_mirrored = filter.args[0]->IsLiteral();
  std::optional<ColumnRange> range =
      RangeOfEqual(*filter.args[is_mirrored ? 1 : 0], *filter.args[is_mirrored ? 0 : 1], columns);
  if (!range) return;
  range->is_open = filter.IsCall("<") || filter.IsCall(">");
  range->values.clear();
  (is_less != is_mirrored ? range->lowest : range->highest) = Value();
  ranges.push_back(std::move(*range));
}

}  // namespace

std::vector<ColumnRange> RangesOf(const ExprList& filters, const ParquetFields& columns) {
  std::vector<ColumnRange> ranges;
  for (const ExprPtr& filter : filters) AddRanges(*filter, columns, ranges);
  return ranges;
}

}  // namespace moulin
