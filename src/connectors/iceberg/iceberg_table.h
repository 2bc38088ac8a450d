#pragma once

#include <functional>
#include <memory>
#include <string>

#include "iceberg/table.h"
#include "table/connector.h"

namespace moulin {

// The options that say where a table is.
extern const Option<std::string> kIcebergCatalogName;
extern const Option<std::string> kIcebergDatabase;
extern const Option<std::string> kIcebergTableName;
extern const Option<int64_t> kIcebergSchemaId;
extern const Option<std::string> kIcebergBranch;
// And one that matters only when it is made.
extern const Option<std::string> kIcebergLocation;

using OpenMetastore = std::function<std::unique_ptr<iceberg::Metastore>(
    const Environment&, const std::string& name, const OptionMap& options)>;

// An Iceberg table as one job uses it.
class IcebergTable {
 public:
  IcebergTable(TableUse use, OpenMetastore open);

  const TableUse& use() const { return use_; }
  const OptionMap& options() const { return use_.table.options; }
  const iceberg::TableId& id() const { return id_; }

  // As messages name it.
  std::string name() const { return "the Iceberg table " + id_.ToString(); }
  // Whether it is declared outside an Iceberg catalog, and so may not exist or may differ.
  bool is_declared() const { return !kIcebergSchemaId.IsSet(options()); }

  std::unique_ptr<iceberg::Table> Connect(const Environment& environment) const;
  // The schema that the plan's names come from. Through its field ids, they still find their
  // columns after the table has evolved.
  const iceberg::TableSchema& PlannedSchema(const iceberg::TableMetadata& metadata) const;
  // Any option may be a property of a new table, but for one that exists it must mean something.
  void RefuseUnknownOptions(const iceberg::TableMetadata& metadata) const;

 private:
  TableUse use_;
  OpenMetastore open_;
  std::string catalog_name_;
  OptionMap catalog_options_;
  iceberg::TableId id_;
};

Connector IcebergConnector(const OpenMetastore& open = iceberg::OpenMetastore);

}  // namespace moulin
