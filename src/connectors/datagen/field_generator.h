#pragma once

#include <functional>
#include <optional>
#include <set>

#include "base/options.h"
#include "base/random.h"
#include "data/column_builder.h"

namespace moulin {

struct GeneratedRow {
  int64_t index;  // in the whole table
  int64_t now_millis;
  Random& random;
};

// Makes the values of one column, or of one field in it.
struct FieldGenerator {
  std::function<void(const GeneratedRow& row, ColumnBuilder& out)> append;
  // How many rows a sequence has values for.
  std::optional<int64_t> rows;
};

// `path` is the name in 'fields.NAME.kind' and its kin. Adds to `used` the keys that apply to it.
FieldGenerator MakeFieldGenerator(const std::string& path, const Type& type,
                                  const OptionMap& options, std::set<std::string>& used);

OptionSpecs FieldGeneratorOptions();

}  // namespace moulin
