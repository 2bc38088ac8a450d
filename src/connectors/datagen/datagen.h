#pragma once

#include "table/connector.h"

namespace moulin {

Connector DatagenConnector();

}  // namespace moulin
