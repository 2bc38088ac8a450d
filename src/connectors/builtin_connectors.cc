#include "connectors/builtin_connectors.h"

#include "connectors/filesystem/file_table.h"
#include "connectors/iceberg/iceberg_catalog.h"
#include "connectors/iceberg/iceberg_table.h"
#include "table/memory_catalog.h"

namespace moulin {

ConnectorRegistry BuiltinConnectors() {
  ConnectorRegistry registry;
  registry.Add(FilesystemConnector());
  registry.Add(IcebergConnector());
  registry.Add(IcebergCatalogFactory());
  registry.Add(MemoryCatalogFactory());
  return registry;
}

}  // namespace moulin
