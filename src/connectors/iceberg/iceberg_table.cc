#include "connectors/iceberg/iceberg_table.h"

#include "base/error.h"
#include "connectors/iceberg/iceberg_sink.h"
#include "connectors/iceberg/iceberg_source.h"
#include "iceberg/table_properties.h"

namespace moulin {

const Option<std::string> kIcebergWarehouse({
    .key = "warehouse",
    .description = "The local folder that holds the tables, and the catalog in 'catalog.db'.",
});
const Option<std::string> kIcebergCatalogName({
    .key = "catalog-name",
    .description = "The name of the Iceberg catalog. One warehouse can hold several.",
});
const Option<std::string> kIcebergDatabase({
    .key = "catalog-database",
    .description = "The table's database in that catalog, if it differs from the one in SQL.",
});
const Option<std::string> kIcebergTableName({
    .key = "catalog-table",
    .description = "The table's name in that catalog, if it differs from the one in SQL.",
});
const Option<int64_t> kIcebergSchemaId({
    .key = "schema-id",
    .description = "The version of the table's schema that the column names refer to. The catalog "
                   "sets it; without it, the current one is meant.",
});
const Option<std::string> kIcebergBranch({
    .key = "branch",
    .default_text = "main",
    .description = "The branch to read or write. Writing makes it if need be.",
});
const Option<std::string> kIcebergFormatVersion({
    .key = "format-version",
    .default_text = "2",
    .description = "The Iceberg format version of a new table.",
    .choices = {"2"},
});
const Option<std::string> kIcebergLocation({
    .key = "location",
    .description = "The folder of a new table, in place of one in the warehouse.",
});

namespace {

const Option<std::string> kOtherProperty({
    .key = "*.*",
    .description = "Any other table property. It is kept for the engines that use it.",
});

OptionSpecs SpecsFor(const OptionMap& /*options*/) {
  OptionSpecs specs = {&kIcebergWarehouse,     &kIcebergCatalogName, &kIcebergDatabase,
                       &kIcebergTableName,     &kIcebergSchemaId,    &kIcebergBranch,
                       &kIcebergFormatVersion, &kIcebergLocation};
  for (const OptionSpecs& group :
       {IcebergSourceOptions(), IcebergSinkOptions(), iceberg::TableProperties()}) {
    specs.insert(specs.end(), group.begin(), group.end());
  }
  specs.push_back(&kOtherProperty);
  return specs;
}

}  // namespace

IcebergTable::IcebergTable(TableUse use, OpenMetastore open)
    : use_(std::move(use)),
      open_(std::move(open)),
      catalog_name_(kIcebergCatalogName.Get(options())),
      warehouse_(AbsolutePath(kIcebergWarehouse.Get(options()))),
      id_{kIcebergDatabase.Find(options()).value_or(use_.name.database),
          kIcebergTableName.Find(options()).value_or(use_.name.table)} {}

std::unique_ptr<iceberg::Metastore> IcebergTable::Connect(const Environment& environment) const {
  return open_(environment, catalog_name_, warehouse_);
}

void IcebergTable::RefuseUnknownOptions(const iceberg::TableMetadata& metadata) const {
  OptionMap given = options();
  std::erase_if(given, [&](const auto& option) {
    return option.first == "connector" || metadata.properties().contains(option.first);
  });
  OptionSpecs specs = SpecsFor(given);
  std::erase(specs, &kOtherProperty);
  ValidateOptions(given, specs, "the Iceberg table " + id_.ToString());
}

const iceberg::TableSchema& IcebergTable::PlannedSchema(
    const iceberg::TableMetadata& metadata) const {
  const std::optional<int64_t> schema_id = kIcebergSchemaId.Find(options());
  return schema_id ? metadata.SchemaById(static_cast<int>(*schema_id)) : metadata.schema();
}

Connector IcebergConnector(const OpenMetastore& open) {
  return {.name = "iceberg",
          .description = "An Apache Iceberg table: appended to exactly once, and read as a batch.",
          .options = SpecsFor,
          .partition_transforms = true,
          .make_source =
              [open](const TableUse& use, const ScanRequest& request) {
                return MakeIcebergSource({use, open}, request);
              },
          .make_sink =
              [open](const TableUse& use, const WriteRequest& request) {
                return MakeIcebergSink({use, open}, request);
              }};
}

}  // namespace moulin
