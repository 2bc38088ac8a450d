#pragma once

#include "formats/format.h"

namespace moulin {

Format AvroFormat();
Format AvroConfluentFormat();
Format DebeziumAvroFormat();

}  // namespace moulin
