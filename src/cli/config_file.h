#pragma once

#include <string>
#include <utility>
#include <vector>

namespace moulin {

struct ConfigEntry {
  std::string key;
  std::string value;
  int line;
};

// Reads Flink's config.yaml, whose keys may be dotted, nested, or both.
std::vector<ConfigEntry> ReadConfigFile(const std::string& path);

}  // namespace moulin
