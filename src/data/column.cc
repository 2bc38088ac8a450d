#include "data/column.h"

#include <bit>

#include "data/column_builder.h"

namespace moulin {
namespace {

Buffer Advance(const Buffer& buffer, size_t bytes) { return {buffer, buffer.get() + bytes}; }

Buffer SliceBitmap(const Buffer& bits, int begin, int count) {
  if (!bits) return {};
  if (begin % 8 == 0) return Advance(bits, begin / 8);
  return MakeBitmap(count, [&](size_t i) { return GetBit(bits.get(), begin + i); });
}

int64_t RangeBytes(const Column& column, int begin, int end) {
  const int64_t count = end - begin;
  switch (column.layout()) {
    case Layout::kBits:
      return (count + 7) / 8;
    case Layout::kBytes:
      return 4 * count + column.offsets()[end] - column.offsets()[begin];
    case Layout::kList:
      return 4 * count + RangeBytes(column.items(), column.offsets()[begin], column.offsets()[end]);
    case Layout::kStruct: {
      int64_t total = 0;
      for (const Column& field : column.children()) total += RangeBytes(field, begin, end);
      return total;
    }
    default:
      return count * WidthOf(column.layout());
  }
}

}  // namespace

Column Column::Fixed(Layout layout, int size, Buffer values, Buffer validity) {
  Column column;
  column.layout_ = layout;
  column.size_ = size;
  column.values_ = std::move(values);
  column.validity_ = std::move(validity);
  return column;
}

Column Column::Bytes(int size, Buffer offsets, Buffer bytes, Buffer validity) {
  Column column = Fixed(Layout::kBytes, size, std::move(offsets), std::move(validity));
  column.bytes_ = std::move(bytes);
  return column;
}

Column Column::List(int size, Buffer offsets, Column items, Buffer validity) {
  Column column = Fixed(Layout::kList, size, std::move(offsets), std::move(validity));
  column.children_ = std::make_shared<const std::vector<Column>>(1, std::move(items));
  return column;
}

Column Column::Struct(int size, std::vector<Column> fields, Buffer validity) {
  Column column = Fixed(Layout::kStruct, size, {}, std::move(validity));
  column.children_ = std::make_shared<const std::vector<Column>>(std::move(fields));
  return column;
}

Column Column::Nulls(const Type& type, int size) {
  ColumnBuilder builder(type);
  builder.AppendNulls(size);
  return builder.Finish();
}

Column Column::WithValidity(Buffer validity) const {
  Column changed = *this;
  changed.validity_ = std::move(validity);
  return changed;
}

int64_t Column::IntegerAt(int row) const {
  return VisitNumber(layout_, [&]<typename T>(T) { return static_cast<int64_t>(At<T>(row)); });
}

const std::vector<Column>& Column::children() const {
  static const std::vector<Column> kNone;
  return children_ ? *children_ : kNone;
}

Column Column::Field(int index) const {
  const Column& field = children()[index];
  return field.WithValidity(IntersectValidity(validity_, field.validity_, size_));
}

Column Column::Slice(int begin, int count) const {
  MOULIN_CHECK(begin >= 0 && count >= 0 && begin + count <= size_);
  if (count == size_) return *this;
  Column slice = *this;
  slice.size_ = count;
  slice.validity_ = SliceBitmap(validity_, begin, count);
  if (layout_ == Layout::kStruct) {
    std::vector<Column> fields;
    for (const Column& field : children()) fields.push_back(field.Slice(begin, count));
    return Struct(count, std::move(fields), slice.validity_);
  }
  if (layout_ == Layout::kBits) {
    slice.values_ = SliceBitmap(values_, begin, count);
  } else {
    const size_t width = WidthOf(layout_) > 0 ? WidthOf(layout_) : sizeof(int32_t);
    slice.values_ = Advance(values_, begin * width);
  }
  return slice;
}

int64_t Column::ByteSize() const { return RangeBytes(*this, 0, size_); }

int WidthOf(Layout layout) {
  if (layout == Layout::kBits || layout > Layout::kDouble) return 0;
  return VisitNumber(layout, [](auto zero) { return static_cast<int>(sizeof zero); });
}

Column Take(const Column& column, RowSpan rows) {
  ColumnBuilder builder = ColumnBuilder::Like(column);
  builder.AppendRows(column, rows);
  return builder.Finish();
}

Column Concat(std::span<const Column> parts) {
  if (parts.size() == 1) return parts[0];
  ColumnBuilder builder = ColumnBuilder::Like(parts[0]);
  for (const Column& part : parts) builder.AppendRange(part, 0, part.size());
  return builder.Finish();
}

RowList TrueRows(const Column& condition) {
  const int size = condition.size();
  const Buffer bits = IntersectValidity(condition.values_buffer(), condition.validity(), size);
  RowList rows(size);
  int32_t* out = rows.data();
  for (int first = 0; first < size; first += 64) {
    const int count = std::min(size - first, 64);
    uint64_t word = 0;
    std::memcpy(&word, bits.get() + first / 8, BitmapBytes(count));
    if (count < 64) word &= (1ULL << count) - 1;
    for (; word != 0; word &= word - 1) *out++ = first + std::countr_zero(word);
  }
  rows.resize(out - rows.data());
  return rows;
}

}  // namespace moulin
