#pragma once

#include <string>
#include <string_view>

#include "data/column.h"

namespace moulin {

// A decimal as Parquet, Avro and Iceberg store it: big-endian two's complement.
int DecimalBytesFor(int precision);
// In the fewest bytes if `width` is 0.
std::string DecimalToBytes(Int128 unscaled, int width = 0);
Int128 DecimalFromBytes(std::string_view bytes);

}  // namespace moulin
