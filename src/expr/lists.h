#pragma once

#include <ranges>

#include "data/column.h"

// Work on the columns of ARRAY, MAP and MULTISET values.
namespace moulin {

// The positions in lists.items() of one row's items.
inline auto ItemsOf(const Column& lists, int row) {
  return std::views::iota(lists.offsets()[row], lists.offsets()[row + 1]);
}

// The same lists over just their own items: none lies outside the offsets, or under a null.
Column CompactLists(const Column& lists);

// A string for each value, NULL included. Their bytes are equal, and ordered, as the values are.
Column SortKeys(const Column& values);

// The same values, with the entries of every map among them in the order of their keys.
Column WithSortedMaps(const Column& values, const Type& type);

// For each row, the list of that row's value in each of `columns`, of which there is at least one.
Column ListsOf(std::span<const Column> columns);

// Each row's lists, end to end. Null where any of them is.
Column JoinLists(std::span<const Column> parts);

// Of a map's entries with one key, keeps the last, in the place of the first.
Column WithUniqueKeys(const Column& maps);

// A number for each of one row's keys. It allocates only to grow.
class KeyTable {
 public:
  // Forgets every key, and makes room for `count`.
  void Reset(size_t count);
  // It is -1 at first. The key's bytes must last until the next Reset.
  int& operator[](std::string_view key);

 private:
  struct Slot {
    std::string_view key;
    int number = -1;
  };
  std::vector<Slot> slots_;
};

// The lists of the items that `pick(row, picked)` appends for each valid row, as positions in
// `items`. It may return false, having appended nothing, to give NULL.
template <typename Pick>
Column PickItems(int rows, const Buffer& validity, const Column& items, Pick pick) {
  RowList picked;
  BufferBuilder offsets;
  BitmapBuilder valid;
  offsets.Append<int32_t>(0);
  for (int row = 0; row < rows; ++row) {
    valid.Append((!validity || GetBit(validity.get(), row)) && pick(row, picked));
    offsets.Append(static_cast<int32_t>(picked.size()));
  }
  return Column::List(rows, offsets.Finish(), Take(items, picked), valid.Finish());
}

}  // namespace moulin
