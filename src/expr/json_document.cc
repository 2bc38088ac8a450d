#include "expr/json_document.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "base/text.h"

namespace moulin {
namespace {

namespace ondemand = simdjson::ondemand;
using Kind = JsonNode::Kind;

constexpr int kMaxDepth = 500;

struct NumberParts {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
};

// simdjson would check a number only by converting it, and a long one does not convert.
std::optional<NumberParts> SplitNumber(std::string_view text) {
  const auto take_digits = [&] {
    const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
    text.remove_prefix(digits.size());
    return digits;
  };
  NumberParts parts = {.negative = text.starts_with('-')};
  text.remove_prefix(parts.negative ? 1 : 0);
  parts.whole = take_digits();
  if (parts.whole.empty() || (parts.whole[0] == '0' && parts.whole.size() > 1)) return std::nullopt;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    parts.fraction = take_digits();
    if (parts.fraction.empty()) return std::nullopt;
  }
  if (text.empty()) return parts;
  const std::optional<int64_t> exponent = ParseInt64(text.substr(1));
  if ((text[0] != 'e' && text[0] != 'E') || !exponent) return std::nullopt;
  parts.exponent = std::clamp<int64_t>(*exponent, INT32_MIN, INT32_MAX);
  return parts;
}

bool ReadValue(ondemand::value value, std::string_view key, int depth,
               std::vector<JsonNode>& nodes);

bool ReadMembers(ondemand::value value, int depth, std::vector<JsonNode>& nodes) {
  ondemand::object object;
  if (value.get_object().get(object)) return false;
  for (auto member : object) {
    std::string_view key;
    ondemand::value child;
    if (member.unescaped_key(true).get(key) || member.value().get(child)) return false;
    if (!ReadValue(child, key, depth + 1, nodes)) return false;
  }
  return true;
}

bool ReadElements(ondemand::value value, int depth, std::vector<JsonNode>& nodes) {
  ondemand::array array;
  if (value.get_array().get(array)) return false;
  for (auto element : array) {
    ondemand::value child;
    if (element.get(child) || !ReadValue(child, {}, depth + 1, nodes)) return false;
  }
  return true;
}

bool ReadValue(ondemand::value value, std::string_view key, int depth,
               std::vector<JsonNode>& nodes) {
  const std::string_view token = Trim(value.raw_json_token());
  const size_t index = nodes.size();
  JsonNode& node = nodes.emplace_back(JsonNode{.key = key, .text = token});
  if (token.starts_with('"')) {
    node.kind = Kind::kString;
    return !value.get_string(true).get(node.text);
  }
  if (token == "{" || token == "[") {
    node.kind = token == "{" ? Kind::kObject : Kind::kArray;
    const bool is_valid =
        depth < kMaxDepth && (token == "{" ? ReadMembers : ReadElements)(value, depth, nodes);
    nodes[index].size = static_cast<int>(nodes.size() - index);
    return is_valid;
  }
  node.kind = token == "null"                       ? Kind::kNull
              : token == "true" || token == "false" ? Kind::kBoolean
                                                    : Kind::kNumber;
  return node.kind != Kind::kNumber || SplitNumber(token).has_value();
}

}  // namespace

struct JsonDocument::Parser {
  ondemand::parser parser;
  std::string padded;
};

JsonDocument::JsonDocument() : parser_(std::make_shared<Parser>()) {}

bool JsonDocument::Parse(std::string_view text) {
  nodes_.clear();
  added_texts_.clear();
  // In brackets, a scalar is read like any other value.
  std::string& padded = parser_->padded;
  padded.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
  ondemand::document document;
  ondemand::value brackets;
  if (parser_->parser.iterate(padded.data(), text.size() + 2, padded.size()).get(document) ||
      document.get_value().get(brackets)) {
    return false;
  }
  return ReadElements(brackets, 0, nodes_) && document.at_end() && !nodes_.empty() &&
         nodes_[kRoot].size == std::ssize(nodes_);
}

void JsonDocument::AppendChildren(int node, std::vector<int>& children) const {
  const int end = node + nodes_[node].size;
  for (int child = node + 1; child < end; child += nodes_[child].size) children.push_back(child);
}

int JsonDocument::Member(int node, std::string_view key) const {
  int found = -1;
  const int end = nodes_[node].kind == Kind::kObject ? node + nodes_[node].size : node;
  for (int child = node + 1; child < end; child += nodes_[child].size) {
    if (nodes_[child].key == key) found = child;
  }
  return found;
}

int JsonDocument::AddContainer(Kind kind, std::span<const int> children) {
  const auto index = static_cast<int>(nodes_.size());
  nodes_.push_back({kind});
  for (const int child : children) {
    for (int i = 0; i < nodes_[child].size; ++i) nodes_.push_back(nodes_[child + i]);
  }
  nodes_[index].size = static_cast<int>(nodes_.size()) - index;
  return index;
}

int JsonDocument::AddNumber(int64_t number) {
  nodes_.push_back(
      {.kind = Kind::kNumber, .text = added_texts_.emplace_back(std::to_string(number))});
  return static_cast<int>(nodes_.size()) - 1;
}

void JsonDocument::WriteText(std::string& out, int node) {
  if (nodes_[node].kind != Kind::kString) return Write(out, node);
  out += nodes_[node].text;
}

void JsonDocument::Write(std::string& out, int node) {
  const JsonNode& value = nodes_[node];
  if (value.kind == Kind::kString) return AppendJsonString(out, value.text);
  if (value.kind == Kind::kNumber) return AppendJsonNumber(out, value.text);
  if (value.is_scalar()) {
    out += value.text;
    return;
  }
  const bool is_object = value.kind == Kind::kObject;
  const size_t first = pending_.size();
  AppendChildren(node, pending_);
  const size_t end = pending_.size();
  if (is_object) {
    std::ranges::sort(std::span(pending_).subspan(first), {},
                      [&](int child) { return std::pair(nodes_[child].key, child); });
  }
  out += is_object ? '{' : '[';
  for (size_t i = first; i < end; ++i) {
    const std::string_view key = nodes_[pending_[i]].key;
    if (is_object && i + 1 < end && nodes_[pending_[i + 1]].key == key) continue;
    if (is_object) {
      AppendJsonString(out, key);
      out += ':';
    }
    Write(out, pending_[i]);
    if (i + 1 < end) out += ',';
  }
  out += is_object ? '}' : ']';
  pending_.resize(first);
}

void AppendJsonNumber(std::string& out, std::string_view text) {
  const NumberParts parts = *SplitNumber(text);
  std::string digits = std::string(parts.whole).append(parts.fraction);
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  const int64_t scale = std::ssize(parts.fraction) - parts.exponent;
  const int64_t leading_power = std::ssize(digits) - 1 - scale;
  if (parts.negative && digits != "0") out += '-';
  if (scale < 0 || leading_power < -6) {
    if (digits.size() > 1) digits.insert(1, ".");
    out += fmt::format("{}E{:+}", digits, leading_power);
    return;
  }
  if (leading_power < 0) digits.insert(0, -leading_power, '0');
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  out += digits;
}

}  // namespace moulin
