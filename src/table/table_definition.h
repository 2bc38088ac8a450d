#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "data/type.h"

namespace moulin {

struct TableName {
  std::string catalog;
  std::string database;
  std::string table;

  // "catalog.database.table", with backticks around a part that needs them.
  std::string ToString() const;
  auto operator<=>(const TableName&) const = default;
};

struct TableColumn {
  enum class Kind : uint8_t { kPhysical, kMetadata, kComputed };

  std::string name;
  Type type;
  Kind kind = Kind::kPhysical;
  std::string expression;    // kComputed: in SQL
  std::string metadata_key;  // kMetadata
  bool has_from = false;     // kMetadata: the key was written out
  bool is_virtual = false;   // kMetadata: read, but not written
  std::string comment;

  bool is_written() const { return kind != Kind::kComputed && !is_virtual; }
};

// One term of PARTITIONED BY: `region`, `days(ts)` or `bucket(16, id)`.
struct PartitionField {
  std::string column;
  std::string transform;  // in lower case, as written; empty for a plain column
  std::optional<int64_t> argument;
};

struct WatermarkDefinition {
  std::string column;
  std::string expression;  // in SQL
};

// A view's query, with the catalog and database that its names are relative to.
struct ViewDefinition {
  std::string query;
  std::string catalog;
  std::string database;
};

// A table or a view, as a catalog holds it.
struct TableDefinition {
  std::vector<TableColumn> columns;
  std::optional<WatermarkDefinition> watermark;
  std::vector<std::string> primary_key;
  std::string primary_key_name;
  std::vector<PartitionField> partitioning;
  // With 'connector'. They are all that it takes to reach the table: plans don't ask the catalog.
  OptionMap options;
  std::string comment;
  std::optional<ViewDefinition> view;

  const TableColumn* FindColumn(std::string_view name) const;
  Schema PhysicalSchema() const;
  // The columns of the batches that a sink is given.
  Schema WrittenSchema() const;
};

// The form that compiled plans store, which hides secrets.
nlohmann::json ToJson(const TableDefinition& table);
TableDefinition TableFromJson(const nlohmann::json& json);

}  // namespace moulin
