#pragma once

#include <memory>

#include "formats/format.h"
#include "formats/parquet/parquet_file.h"

namespace moulin {

// A slice holds the stripes that start in it. A position is a row of the file.
std::unique_ptr<FileReader> OpenOrc(Storage& storage, const FileSlice& slice,
                                    const ParquetFields& wanted);

Format OrcFormat();

}  // namespace moulin
