#include "connectors/builtin_connectors.h"

#include "table/memory_catalog.h"

namespace moulin {

ConnectorRegistry BuiltinConnectors() {
  ConnectorRegistry registry;
  registry.Add(MemoryCatalogFactory());
  return registry;
}

}  // namespace moulin
