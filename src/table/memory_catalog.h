#pragma once

#include "table/connector.h"

namespace moulin {

// The catalog of type 'generic_in_memory', which every session starts in.
CatalogFactory MemoryCatalogFactory();

}  // namespace moulin
