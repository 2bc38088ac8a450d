#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "formats/parquet/parquet_file.h"

namespace moulin {

// One leaf of a column, in Parquet's terms.
struct ShreddedLeaf {
  const ParquetField& field;
  // Only those that are not null, whatever their validity says.
  Column values;
  // One of each for every value, null and empty list. No repetitions outside lists.
  std::vector<int16_t> definitions;
  std::vector<int16_t> repetitions;
};

// Visits the column's leaves in order. A null in a required field is a data error.
void Shred(const ParquetField& field, const Column& column,
           const std::function<void(const ShreddedLeaf&)>& visit);

}  // namespace moulin
