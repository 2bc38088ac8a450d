#pragma once

// Lets one list of a struct's fields both write and read its JSON.

#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "expr/expr.h"
#include "table/table_definition.h"

namespace moulin {

// Writes a value to JSON or reads it back, so that each type is described once. A struct T takes
// part through `Describe(Fields&, T&)`, and an enum through `NamesOf(T)`.
class Fields {
 public:
  Fields(nlohmann::json& json, bool reading) : json_(json), reading_(reading) {}

  // A field that the JSON lacks keeps its default, so a later release can add fields.
  template <typename T>
  void operator()(const char* name, T& value) {
    if (reading_ && !json_.contains(name)) return;
    Fields(json_[name], reading_).Transfer(value);
    if (!reading_ && json_[name].is_null()) json_.erase(name);
  }

  void Transfer(ExprPtr& expr);
  void Transfer(Type& type);
  void Transfer(TableDefinition& table);

  template <typename T>
  void Transfer(std::optional<T>& value) {
    if (reading_) value.emplace();
    if (value) Transfer(*value);
  }

  template <typename T, size_t kSize>
  void Transfer(std::array<T, kSize>& items) {
    for (size_t i = 0; i < kSize; ++i) Fields(json_[i], reading_).Transfer(items[i]);
  }

  template <typename T>
    requires std::is_class_v<T>
  void Transfer(std::vector<T>& items) {
    if (reading_) items.resize(json_.size());
    for (size_t i = 0; i < items.size(); ++i) Fields(json_[i], reading_).Transfer(items[i]);
  }

  template <typename T>
  void Transfer(T& value) {
    if constexpr (requires { Describe(*this, value); }) {
      Describe(*this, value);
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(TransferChoice(static_cast<size_t>(value), NamesOf(value)));
    } else if (reading_) {
      json_.get_to(value);
    } else {
      json_ = value;
    }
  }

  // Stores an index as the name at that index.
  size_t TransferChoice(size_t index, const std::vector<std::string_view>& names);

 private:
  nlohmann::json& json_;
  bool reading_;
};

}  // namespace moulin
