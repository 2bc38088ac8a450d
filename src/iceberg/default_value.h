#pragma once

#include <string_view>

#include "formats/parquet/parquet_file.h"

namespace moulin::iceberg {

// One row, of a value in the specification's JSON form. A struct's fields that the value leaves out
// take their own `if_missing`.
Column ParseDefault(std::string_view json, const ParquetField& field);

}  // namespace moulin::iceberg
