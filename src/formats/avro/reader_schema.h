#pragma once

#include "formats/avro/avro_schema.h"
#include "formats/parquet/parquet_file.h"

namespace moulin {

// Gives the wanted fields, at any depth, the aliases and defaults that a reader's schema has for
// them. One that it lacks, or a default that does not suit its field, is the user's mistake.
void ApplyReaderSchema(const AvroSchema& schema, ParquetFields& wanted);

}  // namespace moulin
