#pragma once

#include "formats/format.h"

namespace moulin {

// Change events in the JSON envelopes of three database log readers.
Format DebeziumJsonFormat();
Format CanalJsonFormat();
Format MaxwellJsonFormat();

}  // namespace moulin
