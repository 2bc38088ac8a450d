#pragma once

#include "table/connector.h"

namespace moulin {

Connector PrintConnector();

}  // namespace moulin
