#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "formats/avro/avro_container.h"

namespace moulin::iceberg {

// An Avro record whose fields are found by their Iceberg ids, since writers differ in their names
// and order.
class RecordView {
 public:
  RecordView(const AvroSchema& schema, const Value& record) : schema_(schema), record_(record) {}

  // NULL if the writer's schema lacks the field.
  const Value& Get(int id) const;
  std::optional<int64_t> FindInteger(int id) const;
  RecordView Record(int id) const;
  // For a list of records, which may be null.
  void ForEach(int id, const std::function<void(const RecordView&)>& visit) const;

 private:
  const AvroSchema& SchemaOf(int id) const;

  const AvroSchema& schema_;
  const Value& record_;
};

// Any fault, in the file or in what `visit` expects of a record, is an error that names `path`.
void ReadRecords(std::string_view bytes, std::string_view path,
                 const std::function<void(const RecordView&)>& visit);

// The parts of an Avro schema.
nlohmann::json RequiredField(int id, const std::string& name, nlohmann::json type);
nlohmann::json OptionalField(int id, const std::string& name, nlohmann::json type);
nlohmann::json RecordType(const std::string& name, std::vector<nlohmann::json> fields);
nlohmann::json ListType(int element_id, nlohmann::json element);

template <typename T>
Value OrNull(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

}  // namespace moulin::iceberg
