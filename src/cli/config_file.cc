#include "cli/config_file.h"

#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/storage.h"

namespace moulin {
namespace {

void Flatten(const YAML::Node& map, const std::string& prefix, std::vector<ConfigEntry>& entries) {
  // An anchor can contain itself, or multiply the file.
  constexpr size_t kLongestKey = 500;
  constexpr size_t kMostEntries = 10'000;
  if (prefix.size() > kLongestKey || entries.size() > kMostEntries)
    throw YAML::Exception(map.Mark(), "too many keys, or too deep");
  if (!map.IsMap()) throw YAML::Exception(map.Mark(), "expected lines of 'key: value'");
  for (const auto& entry : map) {
    const std::string key = prefix + entry.first.as<std::string>();
    if (entry.second.IsMap()) {
      Flatten(entry.second, key + ".", entries);
      continue;
    }
    std::string value = entry.second.Scalar();
    for (const YAML::Node& item : entry.second)
      value += (value.empty() ? "" : ";") + item.as<std::string>();
    entries.push_back({key, value, entry.first.Mark().line + 1});
  }
}

}  // namespace

std::vector<ConfigEntry> ReadConfigFile(const std::string& path) {
  std::vector<ConfigEntry> entries;
  try {
    for (const YAML::Node& document : YAML::LoadAll(Storage::Local().ReadAll(path))) {
      if (!document.IsNull()) Flatten(document, "", entries);
    }
  } catch (const YAML::Exception& error) {
    throw UserError("{}:{}:{}: {}.", path, error.mark.line + 1, error.mark.column + 1, error.msg);
  }
  return entries;
}

}  // namespace moulin
