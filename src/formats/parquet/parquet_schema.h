#pragma once

#include <memory>

#include "formats/parquet/parquet_file.h"

namespace parquet {
class FileMetaData;
namespace schema {
class GroupNode;
}  // namespace schema
}  // namespace parquet

namespace moulin {

std::shared_ptr<parquet::schema::GroupNode> MakeParquetSchema(const ParquetFields& fields,
                                                              const ParquetSettings& settings);

// All but the file's size and the counts of NaN, which a footer does not hold.
ParquetSummary SummariseFooter(const parquet::FileMetaData& footer);

}  // namespace moulin
