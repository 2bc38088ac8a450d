#pragma once

#include <memory>
#include <string>

#include "formats/format.h"
#include "formats/parquet/parquet_file.h"

namespace moulin {

// Reads an object container file. A slice holds the blocks that start in it. A position is a row of
// the file.
std::unique_ptr<FileReader> OpenAvro(Storage& storage, const FileSlice& slice,
                                     const ParquetFields& wanted);

// `codec` is as 'avro.codec' spells it.
std::unique_ptr<FileWriter> CreateAvro(std::unique_ptr<OutputFile> file, const Schema& columns,
                                       const std::string& schema_json, std::string codec);

}  // namespace moulin
