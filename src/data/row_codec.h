#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/column.h"
#include "data/column_builder.h"
#include "data/type.h"

namespace moulin {

struct SortOrder {
  bool descending = false;
  bool nulls_last = false;
  bool operator==(const SortOrder&) const = default;
};

// The row encoding, for keys and for rows kept in state. It is a stored format.
//
// Equal rows have equal bytes, and memcmp orders rows as SQL does (with -0.0 before 0.0, and NaN
// last). No encoding is a prefix of another, so encodings can be joined end to end.

// One string a row. Columns beyond `orders` ascend, with nulls first.
Column EncodeRows(std::span<const Column> columns, int rows,
                  std::span<const SortOrder> orders = {});

// Decodes one row at each cursor, and moves the cursors past them.
std::vector<Column> DecodeRows(std::span<const Type> types, std::span<const char*> cursors,
                               std::span<const SortOrder> orders = {});

// Decodes one value that was encoded in the default order, and returns its end.
const char* DecodeValue(const Type& type, const char* cursor, ColumnBuilder& builder);

// A time or a counter as 8 bytes that sort as the number does, to lead or end a key.
struct OrderedInt {
  explicit OrderedInt(int64_t value);
  std::string_view view() const { return {bytes, sizeof bytes}; }
  static int64_t Decode(const char* bytes);
  char bytes[8];
};

}  // namespace moulin
