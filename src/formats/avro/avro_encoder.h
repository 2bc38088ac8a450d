#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"
#include "data/batch.h"
#include "formats/avro/avro_schema.h"

namespace moulin {

// The schema that Flink derives for these columns, as JSON. With `legacy_timestamps` a TIMESTAMP is
// Avro's timestamp, and without it Avro's local timestamp.
std::string DeriveAvroSchema(const Schema& columns, bool legacy_timestamps);

// Encodes rows as records of a schema, whose fields are found among the columns by name.
class AvroEncoder {
 public:
  // A schema that does not match the columns is the user's mistake.
  AvroEncoder(std::shared_ptr<const AvroSchema> schema, const Schema& columns);
  ~AvroEncoder();

  // `rows` is a struct of the columns. A value that the schema can't hold is a data error.
  void Append(const Column& rows, int row, ByteWriter& out) const;

  struct Step;

 private:
  std::shared_ptr<const AvroSchema> schema_;
  std::unique_ptr<Step> root_;
};

}  // namespace moulin
