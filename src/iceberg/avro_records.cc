#include "iceberg/avro_records.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace moulin::iceberg {

using Json = nlohmann::json;

const Value& RecordView::Get(int id) const {
  static const Value kNull;
  const auto found = std::ranges::find(schema_.members, id, &AvroSchema::Member::field_id);
  return found == schema_.members.end() ? kNull
                                        : record_.list().at(found - schema_.members.begin());
}

std::optional<int64_t> RecordView::FindInteger(int id) const {
  return Get(id).is_null() ? std::nullopt : std::optional(Get(id).integer());
}

const AvroSchema& RecordView::SchemaOf(int id) const {
  const auto found = std::ranges::find(schema_.members, id, &AvroSchema::Member::field_id);
  if (found == schema_.members.end()) throw CorruptionError("The field with id {} is missing.", id);
  return found->schema->NonNull();
}

RecordView RecordView::Record(int id) const { return {SchemaOf(id), Get(id)}; }

void RecordView::ForEach(int id, const std::function<void(const RecordView&)>& visit) const {
  if (Get(id).is_null()) return;
  const AvroSchema& element = SchemaOf(id).members.at(0).schema->NonNull();
  for (const Value& item : Get(id).list()) visit({element, item});
}

void ReadRecords(std::string_view bytes, std::string_view path,
                 const std::function<void(const RecordView&)>& visit) {
  try {
    AvroReader reader(bytes);
    reader.ForEach([&](const Value& record) { visit({reader.schema(), record}); });
  } catch (const Error& error) {
    const ErrorKind kind = error.kind() == ErrorKind::kData ? ErrorKind::kCorruption : error.kind();
    throw Error(kind, error.message()).Within(path);
  } catch (const std::bad_variant_access&) {
    throw CorruptionError("{}: A required field is missing, or is of the wrong type.", path);
  } catch (const std::out_of_range&) {
    throw CorruptionError("{}: A field is of the wrong type.", path);
  }
}

Json RequiredField(int id, const std::string& name, Json type) {
  return {{"name", name}, {"type", std::move(type)}, {"field-id", id}};
}

Json OptionalField(int id, const std::string& name, Json type) {
  Json field = RequiredField(id, name, Json::array({"null", std::move(type)}));
  field["default"] = nullptr;
  return field;
}

Json RecordType(const std::string& name, std::vector<Json> fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

Json ListType(int element_id, Json element) {
  return {{"type", "array"}, {"items", std::move(element)}, {"element-id", element_id}};
}

}  // namespace moulin::iceberg
