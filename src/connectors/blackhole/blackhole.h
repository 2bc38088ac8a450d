#pragma once

#include "table/connector.h"

namespace moulin {

Connector BlackholeConnector();

}  // namespace moulin
