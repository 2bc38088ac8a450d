#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/json_document.h"

namespace moulin {

// A path as Flink reads it, such as "lax $.items[?(@.price > 5)].name". It belongs to one task.
class JsonPath {
 public:
  // A path that can't be read is a data error.
  explicit JsonPath(std::string_view text);

  bool is_lax() const { return is_lax_; }

  // The value at the path, or nothing if it leads nowhere. A path that may match many values gives
  // an array of them.
  std::optional<int> Find(JsonDocument& document);

  struct Condition;

  struct Step {
    enum class Kind : uint8_t { kMembers, kIndexes, kSlice, kAll, kFilter, kDescendants, kLength };
    Kind kind;
    std::vector<std::string> keys;
    std::vector<int64_t> numbers;   // the indexes, or a slice's start and end
    std::vector<Condition> filter;  // just one
  };

  // A literal, or else a path from the value under test or from the root.
  struct Operand {
    std::optional<JsonNode::Kind> literal;
    std::string text;
    bool from_root = false;
    std::vector<Step> steps;
  };

  // "&&", "||" and "!" have parts; a comparison has two operands; "" asks whether one exists.
  struct Condition {
    std::string_view name;
    std::vector<Condition> parts;
    std::vector<Operand> operands;
  };

 private:
  bool is_lax_ = false;
  std::vector<Step> steps_;
  std::vector<int> matches_;
  std::vector<int> next_matches_;
};

}  // namespace moulin
