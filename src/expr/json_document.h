#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace moulin {

// A value in a JsonDocument. Its descendants follow it, depth first.
struct JsonNode {
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  int size = 1;           // in nodes, with its descendants
  std::string_view key;   // if its parent is an object
  std::string_view text;  // of a scalar; a string's is without quotes or escapes

  bool is_scalar() const { return kind < Kind::kArray; }
};

// One JSON text at a time, as nodes named by their positions. It reuses its memory for the next.
class JsonDocument {
 public:
  static constexpr int kRoot = 0;

  JsonDocument();

  // False if `text` is not exactly one JSON value.
  bool Parse(std::string_view text);

  const JsonNode& operator[](int node) const { return nodes_[node]; }
  void AppendChildren(int node, std::vector<int>& children) const;
  // The last member with that key, or -1.
  int Member(int node, std::string_view key) const;

  // These add a value outside the tree, and return it. A container holds copies of the children.
  int AddContainer(JsonNode::Kind kind, std::span<const int> children);
  int AddNumber(int64_t number);

  // Without blanks, and with members in the order of their keys, as Flink writes it.
  void Write(std::string& out, int node);
  // As Write, but a string comes without quotes or escapes.
  void WriteText(std::string& out, int node);

 private:
  struct Parser;
  std::shared_ptr<Parser> parser_;
  std::vector<JsonNode> nodes_;
  std::deque<std::string> added_texts_;
  std::vector<int> pending_;  // the children of the containers that Write is inside
};

// Rewrites a JSON number as Java's BigDecimal prints it.
void AppendJsonNumber(std::string& out, std::string_view text);

}  // namespace moulin
