#include "iceberg/schema.h"

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "iceberg/default_value.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

constexpr int kMicros = 6;
constexpr int kMaxDepth = 100;

const std::vector<std::pair<std::string, Type>>& PlainTypes() {
  static const std::vector<std::pair<std::string, Type>> kTypes = {
      {"boolean", Type::Boolean()},
      {"int", Type::Int()},
      {"long", Type::BigInt()},
      {"float", Type(TypeId::kFloat)},
      {"double", Type::Double()},
      {"date", Type::Date()},
      {"time", Type(TypeId::kTime, 3)},
      {"timestamp", Type::Timestamp(kMicros)},
      {"timestamptz", Type::TimestampLtz(kMicros)},
      {"string", Type::String()},
      {"binary", Type::Bytes()},
  };
  return kTypes;
}

std::optional<Type> ParsePrimitive(const std::string& text) {
  for (const auto& [name, type] : PlainTypes()) {
    if (name == text) return type;
  }
  if (text == "uuid") return Type(TypeId::kBinary, 16);
  int size = 0;
  int scale = 0;
  if (std::sscanf(text.c_str(), "fixed[%9d]", &size) == 1 && size > 0)
    return Type(TypeId::kBinary, size);
  if (std::sscanf(text.c_str(), "decimal(%2d ,%2d)", &size, &scale) == 2 && size > 0 &&
      size <= Type::kMaxDecimalPrecision && scale >= 0 && scale <= size) {
    return Type::Decimal(size, scale);
  }
  return std::nullopt;
}

Type StandInFor(std::string_view foreign_type) {
  constexpr int kNanos = 9;
  if (foreign_type == "timestamp_ns") return Type::Timestamp(kNanos);
  if (foreign_type == "timestamptz_ns") return Type::TimestampLtz(kNanos);
  // No file holds a column of the type "unknown", so it reads as NULL.
  return foreign_type == "unknown" ? Type::String() : Type::Bytes();
}

bool IsUnreadable(const NestedField& field) {
  return !field.foreign_type.empty() && field.type.IsBinary();
}

NestedField ParseField(const Json& id, std::string name, const Json& type, bool is_required,
                       int depth);

std::vector<NestedField> ParseFields(const Json& structure, int depth) {
  std::vector<NestedField> fields;
  for (const Json& field : structure.at("fields")) {
    fields.push_back(ParseField(field.at("id"), field.at("name"), field.at("type"),
                                field.at("required"), depth));
    if (field.contains("doc") && field["doc"].is_string()) fields.back().doc = field["doc"];
    const auto text_of = [&](const char* key) {
      return field.contains(key) && !field[key].is_null() ? field[key].dump() : "";
    };
    fields.back().initial_default = text_of("initial-default");
    fields.back().write_default = text_of("write-default");
  }
  return fields;
}

NestedField ParseField(const Json& id, std::string name, const Json& type, bool is_required,
                       int depth) {
  if (++depth > kMaxDepth) throw UserError("The schema is over {} levels deep.", kMaxDepth);
  NestedField field{.id = id, .name = std::move(name), .is_uuid = type == "uuid"};
  const auto add_part = [&](const std::string& part) {
    field.children.push_back(ParseField(type.at(part + "-id"), part, type.at(part),
                                        part == "key" || type.at(part + "-required"), depth));
    return field.children.back().type;
  };
  if (type.is_string()) {
    const std::optional<Type> known = ParsePrimitive(type);
    if (!known) field.foreign_type = type;
    field.type = known.value_or(StandInFor(field.foreign_type));
  } else if (type.at("type") == "list") {
    field.type = Type::Array(add_part("element"));
  } else if (type.at("type") == "map") {
    const Type key = add_part("key");
    field.type = Type::Map(key, add_part("value"));
  } else {
    field.children = ParseFields(type, depth);
    Schema fields;
    for (const NestedField& child : field.children) fields.push_back({child.name, child.type});
    field.type = Type::Row(fields);
  }
  field.type = field.type.WithNullable(!is_required);
  return field;
}

Json TypeToJson(const NestedField& field);

Json StructToJson(const std::vector<NestedField>& fields) {
  Json list = Json::array();
  for (const NestedField& field : fields) {
    list.push_back({{"id", field.id},
                    {"name", field.name},
                    {"required", !field.type.nullable()},
                    {"type", TypeToJson(field)}});
    if (!field.doc.empty()) list.back()["doc"] = field.doc;
    if (!field.initial_default.empty())
      list.back()["initial-default"] = Json::parse(field.initial_default);
    if (!field.write_default.empty())
      list.back()["write-default"] = Json::parse(field.write_default);
  }
  return {{"type", "struct"}, {"fields", list}};
}

Json TypeToJson(const NestedField& field) {
  const Type& type = field.type;
  if (!field.foreign_type.empty()) return field.foreign_type;
  if (field.is_uuid) return "uuid";
  if (type.Is(TypeId::kRow)) return StructToJson(field.children);
  if (type.Is(TypeId::kBinary)) return fmt::format("fixed[{}]", type.length());
  if (type.Is(TypeId::kDecimal))
    return fmt::format("decimal({}, {})", type.precision(), type.scale());
  for (const auto& [name, plain] : PlainTypes()) {
    if (type.Is(plain.id())) return name;
  }
  Json json = {{"type", type.Is(TypeId::kArray) ? "list" : "map"}};
  for (const NestedField& part : field.children) {
    json[part.name + "-id"] = part.id;
    json[part.name] = TypeToJson(part);
    if (part.name != "key") json[part.name + "-required"] = !part.type.nullable();
  }
  return json;
}

const NestedField* FindIn(const std::vector<NestedField>& fields, int id) {
  for (const NestedField& field : fields) {
    if (field.id == id) return &field;
    if (!field.type.Is(TypeId::kRow)) continue;
    if (const NestedField* inner = FindIn(field.children, id)) return inner;
  }
  return nullptr;
}

void CollectNames(const Json& mapping, std::map<int, std::vector<std::string>>& names, int depth) {
  if (++depth > kMaxDepth) throw UserError("The name mapping is over {} levels deep.", kMaxDepth);
  for (const Json& field : mapping) {
    if (field.contains("field-id")) names[field["field-id"]] = field.at("names");
    if (field.contains("fields")) CollectNames(field["fields"], names, depth);
  }
}

void GiveNames(std::vector<NestedField>& fields, std::map<int, std::vector<std::string>>& names) {
  for (NestedField& field : fields) {
    // A field that the mapping leaves out is in no such file.
    field.mapped_names = names[field.id].empty() ? std::vector<std::string>(1) : names[field.id];
    GiveNames(field.children, names);
  }
}

ParquetField BindTo(const NestedField& field, Type type, ParquetFields children) {
  ParquetField bound{.name = field.name,
                     .type = std::move(type),
                     .id = field.id,
                     .children = std::move(children),
                     .fixed_length = field.type.Is(TypeId::kBinary) ? field.type.length() : 0,
                     .is_uuid = field.is_uuid,
                     .mapped_names = field.mapped_names};
  if (!field.initial_default.empty()) bound.if_missing = ParseDefault(field.initial_default, bound);
  return bound;
}

ParquetFields BindFields(const Schema& wanted, const std::vector<NestedField>& fields,
                         const std::string& prefix, bool is_written) {
  ParquetFields bound;
  for (const auto& [name, type] : wanted) {
    const auto found = std::ranges::find(fields, name, &NestedField::name);
    if (found == fields.end())
      throw UserError("The Iceberg table has no column '{}{}'.", prefix, name);
    if (is_written ? !found->foreign_type.empty() : IsUnreadable(*found)) {
      throw UserError("'{}{}' has the Iceberg type {}, which Moulin can't {}.", prefix, name,
                      found->foreign_type, is_written ? "write" : "read");
    }
    const bool is_multiset_map = type.Is(TypeId::kMultiset) && found->type.Is(TypeId::kMap);
    if (type.IsNested()
            ? type.id() != found->type.id() && !is_multiset_map
            : !type.SameValues(found->type) && !StoredType(type).SameValues(found->type)) {
      throw UserError("'{}{}' is declared as {}, but the Iceberg table holds it as {}.", prefix,
                      name, type, found->type);
    }
    bound.push_back(
        BindTo(*found, is_written ? type.WithNullable(found->type.nullable()) : type,
               BindFields(type.fields(), found->children, prefix + name + ".", is_written)));
  }
  for (const NestedField& field : fields) {
    if (is_written && !field.type.nullable() && !moulin::FindField(wanted, field.name)) {
      throw UserError("The Iceberg table requires a value for '{}{}'.", prefix, field.name);
    }
  }
  return bound;
}

std::optional<ParquetField> BindPathTo(int id, const std::vector<NestedField>& fields) {
  for (const NestedField& field : fields) {
    if (field.id == id && !field.type.IsNested() && !IsUnreadable(field))
      return BindTo(field, field.type.Nullable(), {});
    if (!field.type.Is(TypeId::kRow)) continue;
    if (const std::optional<ParquetField> inner = BindPathTo(id, field.children)) {
      return BindTo(field, Type::Row({{inner->name, inner->type}}), {*inner});
    }
  }
  return std::nullopt;
}

Type StoredNestedType(const Type& type) {
  Schema fields = type.fields();
  if (fields.empty()) throw UserError("Iceberg can't hold an empty ROW.");
  for (Field& field : fields) field.type = StoredType(field.type);
  if (type.Is(TypeId::kRow) || type.Is(TypeId::kArray)) return type.WithFields(fields);
  return Type::Map(fields[0].type.NotNull(), fields[1].type);
}

Type StoredPlainType(const Type& type) {
  if (type.Is(TypeId::kDecimal) || type.Is(TypeId::kBinary)) return type;
  if (type.Is(TypeId::kTinyInt) || type.Is(TypeId::kSmallInt)) return Type::Int();
  if (type.Is(TypeId::kChar)) return Type::String();
  if (type.IsTimestamp() && type.precision() > kMicros) {
    throw UserError("Iceberg keeps microseconds, and would cut a {}. Use a precision of 6 or less.",
                    type.Nullable());
  }
  for (const auto& [name, plain] : PlainTypes()) {
    if (type.Is(plain.id())) return plain;
  }
  throw UserError("Iceberg has no type for {}.", type.Nullable());
}

}  // namespace

void VisitFields(const std::vector<NestedField>& fields,
                 const std::function<void(const NestedField&)>& visit) {
  for (const NestedField& field : fields) {
    visit(field);
    VisitFields(field.children, visit);
  }
}

// A struct's own fields are numbered before those inside them, as other engines do.
std::vector<NestedField> NumberFields(const Schema& fields, int& last_id) {
  std::vector<NestedField> numbered;
  for (const Field& field : fields) numbered.push_back({++last_id, field.name, field.type});
  for (NestedField& field : numbered) field.children = NumberFields(field.type.fields(), last_id);
  return numbered;
}

Type StoredType(const Type& type) {
  return (type.IsNested() ? StoredNestedType(type) : StoredPlainType(type))
      .WithNullable(type.nullable());
}

TableSchema TableSchema::FromJson(const Json& json) {
  return {.id = json.value("schema-id", 0),
          .columns = ParseFields(json, 0),
          .identifier_ids = json.value("identifier-field-ids", std::vector<int>())};
}

TableSchema TableSchema::FromSql(const Schema& columns) {
  Schema stored;
  for (const auto& [name, type] : columns) {
    try {
      stored.push_back({name, StoredType(type)});
    } catch (const Error& error) {
      throw error.Within(fmt::format("Column '{}'", name));
    }
  }
  int last_id = 0;
  return {.columns = NumberFields(stored, last_id)};
}

Json TableSchema::ToJson() const {
  Json json = StructToJson(columns);
  json["schema-id"] = id;
  if (!identifier_ids.empty()) json["identifier-field-ids"] = identifier_ids;
  return json;
}

void TableSchema::MapNames(const Json& mapping) {
  std::map<int, std::vector<std::string>> names;
  CollectNames(mapping, names, 0);
  GiveNames(columns, names);
}

Schema TableSchema::ToSql() const {
  Schema schema;
  for (const NestedField& column : columns) schema.push_back({column.name, column.type});
  return schema;
}

int TableSchema::HighestId() const {
  int highest = 0;
  VisitFields(columns, [&](const NestedField& field) { highest = std::max(highest, field.id); });
  return highest;
}

const NestedField* TableSchema::FindColumn(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &NestedField::name);
  return found == columns.end() ? nullptr : &*found;
}

const NestedField* TableSchema::FindField(int field_id) const { return FindIn(columns, field_id); }

ParquetFields TableSchema::Bind(const Schema& wanted) const {
  return BindFields(wanted, columns, "", /*is_written=*/false);
}

ParquetFields TableSchema::BindForWriting(const Schema& written) const {
  return BindFields(written, columns, "", /*is_written=*/true);
}

ParquetFields TableSchema::BindReadable() const {
  Schema readable;
  for (const NestedField& column : columns) {
    bool is_readable = true;
    VisitFields({column}, [&](const NestedField& field) { is_readable &= !IsUnreadable(field); });
    if (is_readable) readable.push_back({column.name, column.type});
  }
  return Bind(readable);
}

std::optional<ParquetField> TableSchema::BindField(int field_id) const {
  return BindPathTo(field_id, columns);
}

}  // namespace moulin::iceberg
