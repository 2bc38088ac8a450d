#include "formats/avro/avro_schema.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace moulin {
namespace {

using Json = nlohmann::json;
using Kind = AvroSchema::Kind;
using SchemaPtr = std::shared_ptr<const AvroSchema>;

constexpr int kMaxDepth = 64;

class SchemaParser {
 public:
  SchemaParser() {
    const std::pair<const char*, Kind> primitives[] = {
        {"null", Kind::kNull},   {"boolean", Kind::kBoolean}, {"int", Kind::kLong},
        {"long", Kind::kLong},   {"float", Kind::kFloat},     {"double", Kind::kDouble},
        {"bytes", Kind::kBytes}, {"string", Kind::kBytes}};
    for (const auto& [name, kind] : primitives) named_[name] = std::make_shared<AvroSchema>(kind);
  }

  SchemaPtr Parse(const Json& json, int depth) {
    if (depth > kMaxDepth) throw DataError("The Avro schema is over {} levels deep.", kMaxDepth);
    if (json.is_string()) return Find(json.get<std::string>());
    auto schema = std::make_shared<AvroSchema>();
    if (json.is_array()) {
      schema->kind = Kind::kUnion;
      for (const Json& branch : json)
        schema->members.push_back({.schema = Parse(branch, depth + 1)});
      return schema;
    }
    const Json& type = json.at("type");
    if (type == "array" || type == "map") {
      schema->kind = type == "array" ? Kind::kArray : Kind::kMap;
      const Json& values = json.at(type == "array" ? "items" : "values");
      schema->members.push_back({.schema = Parse(values, depth + 1)});
      return schema;
    }
    if (type == "record") {
      schema->kind = Kind::kRecord;
      for (const Json& field : json.at("fields")) {
        schema->members.push_back({field.at("name").get<std::string>(), field.value("field-id", -1),
                                   Parse(field.at("type"), depth + 1)});
      }
    } else if (type == "fixed") {
      schema->kind = Kind::kFixed;
      schema->fixed_size = json.at("size").get<size_t>();
    } else if (type == "enum") {
      schema->kind = Kind::kLong;
    } else {
      return Parse(type, depth + 1);
    }
    return named_[ShortName(json.at("name").get<std::string>())] = schema;
  }

 private:
  static std::string ShortName(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  SchemaPtr Find(const std::string& name) const {
    const auto found = named_.find(ShortName(name));
    if (found == named_.end()) throw DataError("The Avro type '{}' is unknown or recursive.", name);
    return found->second;
  }

  std::map<std::string, SchemaPtr> named_;
};

}  // namespace

SchemaPtr AvroSchema::Parse(std::string_view json) {
  try {
    return SchemaParser().Parse(Json::parse(json), 0);
  } catch (const Json::exception& error) {
    throw DataError("The Avro schema is malformed: {}", error.what());
  }
}

const AvroSchema& AvroSchema::NonNull() const {
  if (kind != Kind::kUnion) return *this;
  for (const Member& branch : members) {
    if (branch.schema->kind != Kind::kNull) return *branch.schema;
  }
  return *this;
}

}  // namespace moulin
