#pragma once

#include <string>

#include "table/connector.h"

namespace moulin {

// Markdown pages, made from the declarations that the engine itself goes by.
std::string OptionsPage(const ConnectorRegistry& connectors);
std::string FunctionsPage();

}  // namespace moulin
