#include "formats/avro/avro_schema.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace moulin {
namespace {

using Json = nlohmann::json;
using Kind = AvroSchema::Kind;
using Meaning = AvroSchema::Meaning;
using SchemaPtr = std::shared_ptr<const AvroSchema>;

struct TimeType {
  std::string_view logical_type;
  std::string_view debezium_name;
  Meaning meaning;
  int scale;
};

constexpr TimeType kTimeTypes[] = {
    {"date", "io.debezium.time.Date", Meaning::kDate, 0},
    {"time-millis", "io.debezium.time.Time", Meaning::kTime, 3},
    {"time-micros", "io.debezium.time.MicroTime", Meaning::kTime, 6},
    {"time-nanos", "io.debezium.time.NanoTime", Meaning::kTime, 9},
    {"timestamp-millis", "io.debezium.time.Timestamp", Meaning::kTimestamp, 3},
    {"timestamp-micros", "io.debezium.time.MicroTimestamp", Meaning::kTimestamp, 6},
    {"timestamp-nanos", "io.debezium.time.NanoTimestamp", Meaning::kTimestamp, 9},
};

Error TooDeep() {
  return DataError("The Avro schema is over {} levels deep.", AvroSchema::kMaxDepth);
}

// As the specification asks, a logical type that is unknown or does not fit is passed over.
void ReadMeaning(const Json& json, AvroSchema& schema) {
  std::string logical_type = json.value("logicalType", "");
  if (logical_type == "decimal" && (schema.kind == Kind::kBytes || schema.kind == Kind::kFixed)) {
    schema.precision = json.value("precision", 0);
    schema.scale = json.value("scale", 0);
    if (schema.scale >= 0 && schema.scale <= schema.precision) schema.meaning = Meaning::kDecimal;
  }
  if (schema.kind != Kind::kLong || schema.meaning == Meaning::kEnum) return;
  if (logical_type.starts_with("local-")) logical_type.erase(0, logical_type.find('-') + 1);
  const std::string connect_name = json.value("connect.name", "");
  for (const TimeType& type : kTimeTypes) {
    if (type.logical_type != logical_type && type.debezium_name != connect_name) continue;
    schema.meaning = type.meaning;
    schema.scale = type.scale;
  }
}

class SchemaParser {
 public:
  SchemaParser() {
    const std::pair<const char*, Kind> primitives[] = {
        {"null", Kind::kNull},   {"boolean", Kind::kBoolean}, {"int", Kind::kLong},
        {"long", Kind::kLong},   {"float", Kind::kFloat},     {"double", Kind::kDouble},
        {"bytes", Kind::kBytes}, {"string", Kind::kBytes}};
    for (const auto& [name, kind] : primitives) named_[name] = Share({.kind = kind, .name = name});
  }

  SchemaPtr Parse(const Json& json, const std::string& space) {
    if (json.is_string()) return Find(json.get<std::string>(), space);
    AvroSchema schema;
    if (json.is_array()) {
      schema = {.kind = Kind::kUnion, .name = "union"};
      for (const Json& branch : json) schema.members.push_back({.schema = Parse(branch, space)});
      return Share(std::move(schema));
    }
    const Json& type = json.at("type");
    if (type == "record" || type == "error" || type == "fixed" || type == "enum") {
      return ParseNamed(json, space);
    }
    if (type == "array") {
      schema = {.kind = Kind::kArray, .name = "array"};
      schema.members.push_back({.schema = Parse(json.at("items"), space)});
    } else if (type == "map") {
      schema = {.kind = Kind::kMap, .name = "map"};
      schema.members.push_back({.schema = Parse(json.at("values"), space)});
    } else {
      schema = *Parse(type, space);
      ReadMeaning(json, schema);
    }
    return Share(std::move(schema));
  }

 private:
  static std::string FullName(const std::string& name, const std::string& space) {
    return space.empty() || name.find('.') != std::string::npos ? name : space + "." + name;
  }

  static SchemaPtr Share(AvroSchema schema) {
    schema.takes_no_bytes = schema.kind == Kind::kNull || schema.kind == Kind::kRecord ||
                            (schema.kind == Kind::kFixed && schema.fixed_size == 0);
    for (const AvroSchema::Member& member : schema.members) {
      schema.takes_no_bytes = schema.takes_no_bytes && member.schema->takes_no_bytes;
      schema.depth = std::max(schema.depth, member.schema->depth + 1);
    }
    if (schema.depth > AvroSchema::kMaxDepth) throw TooDeep();
    return std::make_shared<AvroSchema>(std::move(schema));
  }

  SchemaPtr ParseNamed(const Json& json, const std::string& outer_space) {
    const auto space = json.find("namespace");
    const bool has_space = space != json.end() && space->is_string();
    AvroSchema schema{.name = FullName(json.at("name").get<std::string>(),
                                       has_space ? space->get<std::string>() : outer_space)};
    if (json.at("type") == "fixed") {
      schema.kind = Kind::kFixed;
      schema.fixed_size = json.at("size").get<size_t>();
      ReadMeaning(json, schema);
    } else if (json.at("type") == "enum") {
      schema.kind = Kind::kLong;
      schema.meaning = Meaning::kEnum;
      schema.symbols = json.at("symbols").get<std::vector<std::string>>();
    } else {
      schema.kind = Kind::kRecord;
      const size_t dot = schema.name.rfind('.');
      const std::string inner_space = schema.name.substr(0, dot == std::string::npos ? 0 : dot);
      for (const Json& field : json.at("fields")) {
        schema.members.push_back(ParseField(field, inner_space));
      }
    }
    const SchemaPtr shared = Share(std::move(schema));
    return named_[shared->name] = shared;
  }

  AvroSchema::Member ParseField(const Json& json, const std::string& space) {
    AvroSchema::Member field;
    field.name = json.at("name").get<std::string>();
    field.field_id = json.value("field-id", -1);
    field.schema = Parse(json.at("type"), space);
    if (json.contains("default")) field.default_json = json["default"].dump();
    field.aliases = json.value("aliases", std::vector<std::string>());
    return field;
  }

  SchemaPtr Find(const std::string& name, const std::string& space) const {
    auto found = named_.find(FullName(name, space));
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) throw DataError("The Avro type '{}' is unknown or recursive.", name);
    return found->second;
  }

  std::map<std::string, SchemaPtr> named_;
};

}  // namespace

SchemaPtr AvroSchema::Parse(std::string_view json) {
  // A record takes three levels of JSON.
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 4 * kMaxDepth) throw TooDeep();
    return true;
  };
  try {
    return SchemaParser().Parse(Json::parse(json, limit_depth), "");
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
