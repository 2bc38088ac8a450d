#include "formats/json/stray_keys.h"

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "formats/text/bad_text.h"

namespace moulin {
namespace {

std::string Join(std::string_view object_path, std::string_view key) {
  return fmt::format("{}{}{}", object_path, object_path.empty() ? "" : ".", key);
}

}  // namespace

void StrayKeys::Declare(const std::string& path, const Type& type) {
  if (type.layout() == Layout::kList) return Declare(path + "[]", type.fields().back().type);
  for (const Field& field : type.fields()) {
    const std::string field_path = Join(path, field.name);
    paths_.insert(field_path);
    by_lower_case_[ToLower(field_path)] = field_path;
    Declare(field_path, field.type);
  }
}

void StrayKeys::Note(std::string_view object_path, std::string_view key) {
  const std::string path = Join(object_path, key);
  if (paths_.contains(path)) return;
  if (const auto other = by_lower_case_.find(ToLower(path)); other != by_lower_case_.end()) {
    if (has_noticed_case_.exchange(true)) return;
    Notice(
        fmt::format("The JSON key {} is not read, nor any like it: the column '{}' differs in "
                    "case.",
                    Excerpt(path), other->second));
  } else if (!has_noticed_undeclared_.exchange(true)) {
    Notice(
        fmt::format("The JSON key {} is not read, nor any other that the table does not declare.",
                    Excerpt(path)));
  }
}

}  // namespace moulin
