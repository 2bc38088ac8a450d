#include "expr/type_name.h"

#include <fmt/ranges.h>

#include <vector>

#include "base/text.h"

namespace moulin {

std::string StandardName(const Type& type) {
  std::string name = type.Nullable().ToString();
  if (type.Is(TypeId::kVarchar) || type.Is(TypeId::kVarbinary)) {
    name = fmt::format("{}({})", type.IsString() ? "VARCHAR" : "VARBINARY", type.length());
  } else if (type.Is(TypeId::kTimestampLtz)) {
    name = fmt::format("TIMESTAMP({}) WITH LOCAL TIME ZONE", type.precision());
  } else if (type.Is(TypeId::kMap)) {
    name = fmt::format("MAP<{}, {}>", StandardName(type.key()), StandardName(type.value()));
  } else if (type.Is(TypeId::kRow)) {
    std::vector<std::string> fields;
    for (const Field& field : type.fields())
      fields.push_back(Quote(field.name, '`') + " " + StandardName(field.type));
    name = fmt::format("ROW<{}>", fmt::join(fields, ", "));
  } else if (type.IsNested()) {
    name = fmt::format("{}<{}>", type.Is(TypeId::kArray) ? "ARRAY" : "MULTISET",
                       StandardName(type.element()));
  }
  return type.nullable() ? name : name + " NOT NULL";
}

}  // namespace moulin
