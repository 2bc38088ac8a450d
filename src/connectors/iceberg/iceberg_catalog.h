#pragma once

#include "table/connector.h"

namespace moulin {

CatalogFactory IcebergCatalogFactory();

}  // namespace moulin
