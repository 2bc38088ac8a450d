#pragma once

// Avro records as messages: bare, or behind a zero byte and their schema's id in a registry.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "formats/avro/avro_schema.h"
#include "formats/parquet/parquet_file.h"
#include "formats/record_codec.h"

namespace moulin {

// An error of any kind but kData passes through Decode: it says nothing about the record.
using FindAvroSchema = std::function<std::shared_ptr<const AvroSchema>(int32_t id)>;

std::unique_ptr<RecordDecoder> MakeBareAvroDecoder(const std::string& schema_json,
                                                   const ParquetFields& wanted);
// `find` is asked once for each id that it knows.
std::unique_ptr<RecordDecoder> MakeRegistryAvroDecoder(FindAvroSchema find, ParquetFields wanted);

// `find_id` is asked before the first record. If it is empty, the records are bare.
std::unique_ptr<RecordEncoder> MakeAvroMessageEncoder(const std::string& schema_json,
                                                      const Schema& columns,
                                                      std::function<int32_t()> find_id);

}  // namespace moulin
