#pragma once

#include <memory>

#include "data/column_builder.h"
#include "formats/avro/avro_cursor.h"
#include "formats/avro/avro_schema.h"
#include "formats/parquet/parquet_file.h"

namespace moulin {

// Decodes records of one writer's schema straight into columns. Fields that are not wanted are
// skipped.
class AvroDecoder {
 public:
  // `rows` builds a ROW of the wanted fields, and must outlive this. A schema that can't be read as
  // those is a data error.
  AvroDecoder(std::shared_ptr<const AvroSchema> schema, const ParquetFields& wanted,
              ColumnBuilder& rows);
  ~AvroDecoder();

  static Type RowTypeOf(const ParquetFields& wanted);

  // Adds one row. After an error, which names the field, `rows` may hold a part of it.
  void Read(AvroCursor& cursor);

  struct Step;

 private:
  std::shared_ptr<const AvroSchema> schema_;
  std::unique_ptr<Step> root_;
};

}  // namespace moulin
