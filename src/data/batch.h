#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/column.h"
#include "data/column_builder.h"

namespace moulin {

enum class RowKind : int8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

inline bool IsRetraction(RowKind kind) {
  return kind == RowKind::kUpdateBefore || kind == RowKind::kDelete;
}
// "+I", "-U", "+U" or "-D".
std::string_view ShortName(RowKind kind);

// Which row kinds a stream can hold besides inserts.
enum class Changelog : uint8_t {
  kInsertOnly,
  kUpsert,   // updates and deletes by a key; an update's old row may be missing
  kRetract,  // every update and delete comes with the whole old row
};

// Rows that travel together, as columns. Cheap to copy.
struct Batch {
  int rows = 0;
  std::vector<Column> columns;
  // A RowKind for each row, or null when all are inserts.
  Buffer kinds;

  RowKind KindAt(int row) const {
    return kinds ? static_cast<RowKind>(kinds.get()[row]) : RowKind::kInsert;
  }
  Batch Take(RowSpan positions) const;
  // The rows where a BOOLEAN column is true.
  Batch Filter(const Column& condition) const;
  Batch Slice(int begin, int count) const;
  Batch Select(const std::vector<int>& positions) const {
    return {rows, Pick(columns, positions), kinds};
  }
  int64_t ByteSize() const;
};

// The `kinds` of a batch with these rows.
Buffer MakeKinds(std::span<const RowKind> kinds);

// Gathers rows into a batch.
class BatchBuilder {
 public:
  explicit BatchBuilder(const std::vector<Type>& types);
  // For batches of the same layouts as `model`.
  static BatchBuilder Like(const Batch& model);

  int rows() const { return static_cast<int>(kinds_.size()); }

  // To write a row: append one value to every column, then call EndRow().
  ColumnBuilder& column(size_t index) { return columns_[index]; }
  void EndRow(RowKind kind = RowKind::kInsert) { kinds_.push_back(kind); }

  void Append(const Batch& source);
  void Append(const Batch& source, RowSpan positions);
  // Drops the rows from `rows` on, and any half-written one.
  void Truncate(int rows);
  // Leaves the builder empty, and ready for use.
  Batch Finish();

 private:
  std::vector<ColumnBuilder> columns_;
  std::vector<RowKind> kinds_;
};

}  // namespace moulin
