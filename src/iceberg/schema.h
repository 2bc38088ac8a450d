#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "data/type.h"
#include "formats/parquet/parquet_file.h"

namespace moulin::iceberg {

struct NestedField {
  int id = 0;
  std::string name;
  // The SQL type that holds the Iceberg type's values. It is nullable unless the field is required.
  Type type;
  bool is_uuid = false;
  std::string doc;
  // As the type's fields.
  std::vector<NestedField> children;
  // In JSON, or empty. The first is the value in files that lack the field.
  std::string initial_default;
  std::string write_default;
  // As metadata spells a type that we don't write. BYTES stands in for one that we can't read.
  std::string foreign_type;
  // Its names in files without ids, if the table maps any.
  std::vector<std::string> mapped_names;
};

struct TableSchema {
  static TableSchema FromJson(const nlohmann::json& json);
  // Numbers the fields from 1. A type that Iceberg can't hold is the user's mistake.
  static TableSchema FromSql(const Schema& columns);
  nlohmann::json ToJson() const;

  // `mapping` is the specification's JSON form of a name mapping.
  void MapNames(const nlohmann::json& mapping);

  Schema ToSql() const;
  int HighestId() const;
  const NestedField* FindColumn(std::string_view name) const;
  // At any depth of structs, but not inside a list or a map.
  const NestedField* FindField(int field_id) const;

  // The fields of `columns`, found by name at every depth, with the ids that they have here. A
  // column that is absent, or whose type does not suit, is the user's mistake.
  ParquetFields Bind(const Schema& columns) const;
  // As Bind, but it is this schema that says which fields are required, and none may be left out.
  ParquetFields BindForWriting(const Schema& columns) const;

  // As Bind, for every column that can be read.
  ParquetFields BindReadable() const;

  // The column that holds the field, cut down to the way there. Nothing if FindField finds none.
  std::optional<ParquetField> BindField(int field_id) const;

  int id = 0;
  std::vector<NestedField> columns;
  std::vector<int> identifier_ids;
};

// Calls `visit` for the fields, and for all within them.
void VisitFields(const std::vector<NestedField>& fields,
                 const std::function<void(const NestedField&)>& visit);
// Gives new ids, after `last_id`, to fields of stored types.
std::vector<NestedField> NumberFields(const Schema& fields, int& last_id);

// The type that a column declared as `type` has once Iceberg holds it: INT for TINYINT, say.
Type StoredType(const Type& type);

}  // namespace moulin::iceberg
