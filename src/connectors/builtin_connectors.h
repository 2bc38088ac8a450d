#pragma once

#include "table/connector.h"

namespace moulin {

// Every connector and catalog that comes with Moulin.
ConnectorRegistry BuiltinConnectors();

}  // namespace moulin
