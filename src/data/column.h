#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "data/buffer.h"
#include "data/type.h"

namespace moulin {

using Int128 = __int128;

// Positions of rows in a column or batch.
using RowList = std::vector<int32_t>;
using RowSpan = std::span<const int32_t>;

// An immutable Arrow array: the same buffers in the same format, behind a handle that needs none
// of Arrow's headers. Its logical type is kept beside it, in a Schema. Cheap to copy.
//
// What lies under a null is arbitrary, the fields of a null struct included, but offsets are
// always in order. Offsets need not start at 0.
class Column {
 public:
  Column() = default;
  // A null `validity` means that no row is null.
  static Column Fixed(Layout layout, int size, Buffer values, Buffer validity = {});
  static Column Bytes(int size, Buffer offsets, Buffer bytes, Buffer validity = {});
  static Column List(int size, Buffer offsets, Column items, Buffer validity = {});
  static Column Struct(int size, std::vector<Column> fields, Buffer validity = {});
  static Column Nulls(const Type& type, int size);

  Layout layout() const { return layout_; }
  int size() const { return size_; }

  bool may_have_nulls() const { return validity_ != nullptr; }
  bool IsNull(int row) const { return validity_ && !GetBit(validity_.get(), row); }
  const Buffer& validity() const { return validity_; }
  Column WithValidity(Buffer validity) const;

  // The values of a fixed-width layout, the bits of kBits, or the offsets of kBytes and kList.
  const Buffer& values_buffer() const { return values_; }
  const Buffer& bytes_buffer() const { return bytes_; }
  template <typename T>
  const T* values() const {
    return reinterpret_cast<const T*>(values_.get());
  }
  const int32_t* offsets() const { return values<int32_t>(); }
  const char* bytes() const { return reinterpret_cast<const char*>(bytes_.get()); }

  // T is bool, std::string_view or the layout's number type.
  template <typename T>
  T At(int row) const {
    if constexpr (std::is_same_v<T, bool>) {
      return GetBit(values_.get(), row);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return {bytes() + offsets()[row], static_cast<size_t>(LengthAt(row))};
    } else {
      return values<T>()[row];
    }
  }
  std::string_view BytesAt(int row) const { return At<std::string_view>(row); }
  int LengthAt(int row) const { return offsets()[row + 1] - offsets()[row]; }
  bool IsTrue(int row) const { return !IsNull(row) && At<bool>(row); }
  // Of any integer layout up to 64 bits.
  int64_t IntegerAt(int row) const;

  // A struct's fields, or a list's one column of items.
  const std::vector<Column>& children() const;
  const Column& items() const { return children()[0]; }
  // A struct's field, null wherever the struct is.
  Column Field(int index) const;

  // Shares the values; only bitmaps that start inside a byte are copied.
  Column Slice(int begin, int count) const;
  // The bytes that the rows take.
  int64_t ByteSize() const;

 private:
  Layout layout_ = Layout::kBits;
  int size_ = 0;
  Buffer validity_;
  Buffer values_;
  Buffer bytes_;
  std::shared_ptr<const std::vector<Column>> children_;
};

// In bytes; 0 for a layout that is not a fixed number of bytes.
int WidthOf(Layout layout);

// Calls `visitor(T{})`, where T is the number type of a layout from kInt8 to kDouble.
template <typename Visitor>
decltype(auto) VisitNumber(Layout layout, Visitor&& visitor) {
  switch (layout) {
    case Layout::kInt8:
      return visitor(int8_t{});
    case Layout::kInt16:
      return visitor(int16_t{});
    case Layout::kInt32:
      return visitor(int32_t{});
    case Layout::kInt64:
      return visitor(int64_t{});
    case Layout::kInt128:
      return visitor(Int128{});
    case Layout::kFloat:
      return visitor(float{});
    default:
      MOULIN_CHECK(layout == Layout::kDouble);
      return visitor(double{});
  }
}

// The given rows, in that order. A negative position gives a null.
Column Take(const Column& column, RowSpan rows);
// There must be at least one part.
Column Concat(std::span<const Column> parts);
// The positions where a BOOLEAN column is true.
RowList TrueRows(const Column& condition);

}  // namespace moulin
