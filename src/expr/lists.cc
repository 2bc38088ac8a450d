#include "expr/lists.h"

#include <algorithm>

#include "data/row_codec.h"

namespace moulin {

Column CompactLists(const Column& lists) {
  const int rows = lists.size();
  bool is_compact = lists.offsets()[0] == 0 && lists.offsets()[rows] == lists.items().size();
  for (int row = 0; is_compact && lists.may_have_nulls() && row < rows; ++row) {
    is_compact = !lists.IsNull(row) || lists.LengthAt(row) == 0;
  }
  if (is_compact) return lists;
  return PickItems(rows, lists.validity(), lists.items(), [&](int row, RowList& picked) {
    for (const int item : ItemsOf(lists, row)) picked.push_back(item);
    return true;
  });
}

Column SortKeys(const Column& values) { return EncodeRows({&values, 1}, values.size()); }

Column WithSortedMaps(const Column& values, const Type& type) {
  if (!type.IsNested()) return values;
  if (type.Is(TypeId::kRow)) {
    std::vector<Column> fields;
    for (size_t i = 0; i < type.fields().size(); ++i) {
      fields.push_back(WithSortedMaps(values.children()[i], type.fields()[i].type));
    }
    return Column::Struct(values.size(), std::move(fields), values.validity());
  }
  const Column items = WithSortedMaps(values.items(), type.item());
  if (type.Is(TypeId::kArray)) {
    return Column::List(values.size(), values.values_buffer(), items, values.validity());
  }
  const Column keys = SortKeys(items.Field(0));
  return PickItems(values.size(), values.validity(), items, [&](int row, RowList& picked) {
    for (const int item : ItemsOf(values, row)) picked.push_back(item);
    std::sort(picked.end() - values.LengthAt(row), picked.end(),
              [&](int left, int right) { return keys.BytesAt(left) < keys.BytesAt(right); });
    return true;
  });
}

}  // namespace moulin
