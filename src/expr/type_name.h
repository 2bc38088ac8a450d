#pragma once

#include <string>

#include "data/type.h"

namespace moulin {

// The long form that Flink stores in catalogs: VARCHAR(2147483647) where ToString gives STRING.
std::string StandardName(const Type& type);

}  // namespace moulin
