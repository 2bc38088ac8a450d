#include "formats/json/json_index.h"

#include <simdjson.h>

#include <new>

#include "formats/text/bad_text.h"

namespace moulin {

static_assert(kRecordPadding >= simdjson::SIMDJSON_PADDING);

// simdjson's first stage alone. Its On-Demand front end is fixed to one instruction set at compile
// time, and skips a value without checking it.
struct JsonIndex::Vectorised {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

JsonIndex::JsonIndex() : vectorised_(std::make_unique<Vectorised>()) {}

JsonIndex::~JsonIndex() = default;

bool JsonIndex::Build(std::string_view text) {
  auto& parser = vectorised_->parser;
  if (!parser || parser->capacity() < text.size()) {
    const auto status = simdjson::get_active_implementation()->create_dom_parser_implementation(
        text.size() + text.size() / 4, /*max_depth=*/1, parser);
    if (status != simdjson::SUCCESS) throw std::bad_alloc();
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  if (parser->stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS) {
    return false;
  }
  parser->structural_indexes[parser->n_structural_indexes] = static_cast<uint32_t>(text.size() - 1);
  offsets_ = parser->structural_indexes.get();
  return true;
}

std::optional<BadRecord> JsonIndex::BuildPlainly(std::string_view record) {
  if (const char* invalid = FindInvalidUtf8(record)) {
    return BadRecord{invalid, std::string(kInvalidUtf8)};
  }
  plain_offsets_.clear();
  bool in_word = false;
  for (uint32_t i = 0; i < record.size(); ++i) {
    const char c = record[i];
    const bool is_mark = std::string_view("{}[]:,\"").find(c) != std::string_view::npos;
    if (is_mark || (!in_word && !IsJsonSpace(c))) plain_offsets_.push_back(i);
    in_word = !is_mark && !IsJsonSpace(c);
    if (c != '"') continue;
    for (++i; i < record.size() && record[i] != '"';) i += record[i] == '\\' ? 2 : 1;
    if (i >= record.size()) {
      return BadRecord{&record[plain_offsets_.back()], "Not valid JSON: the string is not closed."};
    }
  }
  plain_offsets_.push_back(static_cast<uint32_t>(record.size()));
  offsets_ = plain_offsets_.data();
  return std::nullopt;
}

}  // namespace moulin
