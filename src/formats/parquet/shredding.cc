#include "formats/parquet/shredding.h"

#include <algorithm>

#include "base/error.h"

namespace moulin {
namespace {

// The entries that a leaf will have, as far as the path down to it has settled them.
struct Entries {
  // Each one's row in the column that the path has reached, or -1 if it ended further up.
  RowList rows;
  std::vector<int16_t> definitions;
  std::vector<int16_t> repetitions;
  int16_t list_depth = 0;
};

void PassNulls(const ParquetField& field, const std::string& path, const Column& column,
               bool is_optional, Entries& entries) {
  if (!is_optional && !column.may_have_nulls()) return;
  for (size_t i = 0; i < entries.rows.size(); ++i) {
    if (entries.rows[i] < 0) continue;
    if (!column.IsNull(entries.rows[i])) {
      entries.definitions[i] += is_optional ? 1 : 0;
    } else if (is_optional) {
      entries.rows[i] = -1;
    } else {
      throw DataError("'{}', of type {}, is null, but must not be.", path, field.type);
    }
  }
}

Entries EnterLists(const Column& lists, const Entries& outer) {
  Entries inner{.list_depth = static_cast<int16_t>(outer.list_depth + 1)};
  for (size_t i = 0; i < outer.rows.size(); ++i) {
    const int row = outer.rows[i];
    const int length = row < 0 ? 0 : lists.LengthAt(row);
    const int16_t first_repetition = outer.repetitions.empty() ? int16_t{0} : outer.repetitions[i];
    for (int item = 0; item < std::max(length, 1); ++item) {
      inner.rows.push_back(length == 0 ? -1 : lists.offsets()[row] + item);
      inner.definitions.push_back(static_cast<int16_t>(outer.definitions[i] + (length > 0)));
      inner.repetitions.push_back(item == 0 ? first_repetition : inner.list_depth);
    }
  }
  return inner;
}

void Descend(const ParquetField& field, const std::string& path, const Column& column,
             bool is_optional, Entries entries,
             const std::function<void(const ShreddedLeaf&)>& visit) {
  PassNulls(field, path, column, is_optional, entries);
  if (!field.type.IsNested()) {
    std::erase(entries.rows, -1);
    const bool is_whole = std::ssize(entries.rows) == column.size();
    return visit({field, is_whole ? column : Take(column, entries.rows),
                  std::move(entries.definitions), std::move(entries.repetitions)});
  }
  const bool is_list = column.layout() == Layout::kList;
  if (is_list) entries = EnterLists(column, entries);
  const Column& parent = is_list && field.children.size() == 2 ? column.items() : column;
  for (size_t i = 0; i < field.children.size(); ++i) {
    const ParquetField& child = field.children[i];
    const bool is_key = is_list && field.children.size() == 2 && i == 0;
    Descend(child, path + "." + child.name, parent.children()[i], child.type.nullable() && !is_key,
            entries, visit);
  }
}

}  // namespace

void Shred(const ParquetField& field, const Column& column,
           const std::function<void(const ShreddedLeaf&)>& visit) {
  const bool is_optional = field.type.nullable();
  if (!field.type.IsNested() && !column.may_have_nulls()) {
    return visit({field, column, std::vector<int16_t>(column.size(), is_optional ? 1 : 0)});
  }
  Descend(field, field.name, column, is_optional,
          {Sequence(column.size()), std::vector<int16_t>(column.size())}, visit);
}

}  // namespace moulin
