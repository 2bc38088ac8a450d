#pragma once

#include "formats/format.h"

namespace moulin {

Format AvroFormat();

}  // namespace moulin
