#pragma once

#include "runtime/source.h"

namespace moulin {

// Gives one row without columns.
std::shared_ptr<const Source> MakeOneRowSource();

}  // namespace moulin
