#pragma once

#include <memory>

#include "data/column.h"
#include "data/type.h"

namespace arrow {
struct ArrayData;
}  // namespace arrow

namespace moulin {

// Shares the column's buffers.
std::shared_ptr<arrow::ArrayData> ToArrow(const Column& column, const Type& type);

// Shares the array's buffers where its values already are those of `type`, and converts them
// otherwise. A ROW's fields are found by name, and are null if absent. An array of another kind,
// or a value that `type` can't hold, is a data error.
Column FromArrow(const arrow::ArrayData& array, const Type& type);

}  // namespace moulin
