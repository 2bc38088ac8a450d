#include "iceberg/column_properties.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

// Each is followed by a column's name.
std::vector<std::string> Prefixes() {
  std::vector<std::string> prefixes = {kColumnMetrics.key, kBloomFilter.key, kBloomFilterFpp.key};
  for (std::string& prefix : prefixes) prefix.pop_back();
  return prefixes;
}

void ListPaths(const std::vector<NestedField>& fields, const std::string& prefix,
               std::map<int, std::string>& paths) {
  for (const NestedField& field : fields) {
    paths[field.id] = prefix + field.name;
    ListPaths(field.children, prefix + field.name + ".", paths);
  }
}

std::map<int, std::string> PathsOf(const TableSchema& schema) {
  std::map<int, std::string> paths;
  ListPaths(schema.columns, "", paths);
  return paths;
}

}  // namespace

void CheckColumnProperties(const TableSchema& schema, const OptionMap& properties,
                           const OptionMap& accepted) {
  std::vector<std::string> known;
  for (const auto& [id, path] : PathsOf(schema)) known.push_back(path);
  for (const std::string& prefix : Prefixes()) {
    for (const auto& [name, value] : WithoutPrefix(properties, prefix)) {
      if (accepted.contains(prefix + name) || std::ranges::count(known, name) > 0) continue;
      throw UserError("'{}{}' names no column.{}", prefix, name, DidYouMean(name, known));
    }
  }
}

OptionMap CarryOverColumnProperties(OptionMap properties, const TableSchema& before,
                                    const TableSchema& after) {
  std::map<int, std::string> new_paths = PathsOf(after);
  OptionMap new_names;  // empty for a column that is dropped
  for (const auto& [id, path] : PathsOf(before)) {
    if (new_paths[id] != path) new_names[path] = new_paths[id];
  }
  for (const auto& [old_name, name] : new_names) {
    for (const std::string& prefix : Prefixes()) {
      const auto old = properties.extract(prefix + old_name);
      if (old && !name.empty()) properties[prefix + name] = old.mapped();
    }
  }
  const auto indexed = properties.find(kIndexColumns.key);
  if (indexed == properties.end() || new_names.empty()) return properties;
  std::vector<std::string> columns;
  for (const std::string_view given : SplitText(indexed->second, ',')) {
    const auto changed = new_names.find(Trim(given));
    columns.emplace_back(changed == new_names.end() ? Trim(given) : changed->second);
  }
  std::erase(columns, "");
  indexed->second = fmt::to_string(fmt::join(columns, ","));
  return properties;
}

}  // namespace moulin::iceberg
