#include "expr/lists.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"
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

Column ListsOf(std::span<const Column> columns) {
  const int rows = columns[0].size();
  return PickItems(rows, {}, Concat(columns), [&](int row, RowList& picked) {
    for (int i = 0; i < std::ssize(columns); ++i) picked.push_back(i * rows + row);
    return true;
  });
}

Column JoinLists(std::span<const Column> parts) {
  const int rows = parts[0].size();
  const Column all = Concat(parts);
  return PickItems(rows, {}, all.items(), [&](int row, RowList& picked) {
    if (std::ranges::any_of(parts, [&](const Column& part) { return part.IsNull(row); }))
      return false;
    for (int list = row; list < all.size(); list += rows) {
      for (const int item : ItemsOf(all, list)) picked.push_back(item);
    }
    return true;
  });
}

Column WithUniqueKeys(const Column& maps) {
  const Column keys = SortKeys(maps.items().Field(0));
  KeyTable places;
  return PickItems(maps.size(), maps.validity(), maps.items(), [&](int row, RowList& picked) {
    places.Reset(maps.LengthAt(row));
    for (const int entry : ItemsOf(maps, row)) {
      int& place = places[keys.BytesAt(entry)];
      if (place < 0) {
        place = static_cast<int>(picked.size());
        picked.emplace_back();
      }
      picked[place] = entry;
    }
    return true;
  });
}

void KeyTable::Reset(size_t count) { slots_.assign(std::bit_ceil(2 * count + 1), Slot()); }

int& KeyTable::operator[](std::string_view key) {
  for (size_t index = HashBytes(key);; ++index) {
    Slot& slot = slots_[index & (slots_.size() - 1)];
    if (slot.key.data() == nullptr) slot.key = key;
    if (slot.key == key) return slot.number;
  }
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
