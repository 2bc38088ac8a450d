#pragma once

#include "formats/format.h"

namespace moulin {

Format RawFormat();

}  // namespace moulin
