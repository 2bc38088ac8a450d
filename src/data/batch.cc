#include "data/batch.h"

#include <algorithm>
#include <array>

namespace moulin {

std::string_view ShortName(RowKind kind) {
  static constexpr std::array<std::string_view, 4> kNames = {"+I", "-U", "+U", "-D"};
  return kNames[static_cast<size_t>(kind)];
}

Batch Batch::Take(RowSpan positions) const {
  Batch taken{.rows = static_cast<int>(positions.size())};
  taken.columns.reserve(columns.size());
  for (const Column& column : columns) taken.columns.push_back(moulin::Take(column, positions));
  if (kinds) {
    taken.kinds =
        moulin::Take(Column::Fixed(Layout::kInt8, rows, kinds), positions).values_buffer();
  }
  return taken;
}

Batch Batch::Filter(const Column& condition) const {
  const RowList kept = TrueRows(condition);
  return std::ssize(kept) == rows ? *this : Take(kept);
}

Batch Batch::Slice(int begin, int count) const {
  Batch slice{.rows = count};
  for (const Column& column : columns) slice.columns.push_back(column.Slice(begin, count));
  if (kinds) slice.kinds = Buffer(kinds, kinds.get() + begin);
  return slice;
}

int64_t Batch::ByteSize() const {
  int64_t total = kinds ? rows : 0;
  for (const Column& column : columns) total += column.ByteSize();
  return total;
}

Buffer MakeKinds(std::span<const RowKind> kinds) {
  if (std::ranges::count(kinds, RowKind::kInsert) == std::ssize(kinds)) return {};
  BufferBuilder bytes;
  bytes.AppendBytes(kinds.data(), kinds.size());
  return bytes.Finish();
}

BatchBuilder::BatchBuilder(const std::vector<Type>& types) {
  for (const Type& type : types) columns_.emplace_back(type);
}

BatchBuilder BatchBuilder::Like(const Batch& model) {
  BatchBuilder builder(std::vector<Type>{});
  for (const Column& each : model.columns) builder.columns_.push_back(ColumnBuilder::Like(each));
  return builder;
}

void BatchBuilder::Append(const Batch& source) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].AppendRange(source.columns[i], 0, source.rows);
  }
  for (int row = 0; row < source.rows; ++row) kinds_.push_back(source.KindAt(row));
}

void BatchBuilder::Append(const Batch& source, RowSpan positions) {
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].AppendRows(source.columns[i], positions);
  if (!source.kinds) return kinds_.resize(kinds_.size() + positions.size(), RowKind::kInsert);
  for (const int32_t row : positions) kinds_.push_back(source.KindAt(row));
}

void BatchBuilder::Truncate(int rows) {
  kinds_.resize(rows);
  for (ColumnBuilder& each : columns_) each.Truncate(rows);
}

Batch BatchBuilder::Finish() {
  Batch batch{.rows = rows(), .kinds = MakeKinds(kinds_)};
  batch.columns.reserve(columns_.size());
  for (ColumnBuilder& each : columns_) batch.columns.push_back(each.Finish());
  kinds_.clear();
  return batch;
}

}  // namespace moulin
