#pragma once

#include <string>
#include <vector>

#include "base/storage.h"

namespace moulin {

struct Inspection {
  std::string report;
  // A message for each file that is damaged or missing.
  std::vector<std::string> damage;
};

// Describes the checkpoint or savepoint at `path`, or all that are in that folder at any depth, and
// checks every file of theirs. The report is for people, or else a line of JSON for each.
Inspection Inspect(Storage& storage, const std::string& path, bool as_json);

}  // namespace moulin
