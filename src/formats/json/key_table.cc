#include "formats/json/key_table.h"

#include <algorithm>
#include <cstring>

namespace moulin {
namespace {

// Objects that are used as maps have endless keys.
constexpr size_t kMaxUnwantedKeys = 1024;
constexpr size_t kMaxSpellingBytes = 256;

}  // namespace

KeyTable::KeyTable(std::vector<std::string> field_names) : field_names_(std::move(field_names)) {
  for (int index = 0; const std::string& name : field_names_) fields_.emplace(name, index++);
  start_.successor = &start_;
  overflow_.successor = &start_;
}

KeyTable::Key* KeyTable::Learn(Key* previous, std::string_view spelling, std::string_view name) {
  if (const auto known = by_spelling_.find(spelling); known != by_spelling_.end()) {
    return previous->successor = known->second;
  }
  const auto wanted = fields_.find(name);
  const int field = wanted == fields_.end() ? -1 : wanted->second;
  if (keys_.size() >= fields_.size() + kMaxUnwantedKeys || spelling.size() > kMaxSpellingBytes) {
    overflow_.field = field;
    return &overflow_;
  }
  Key& key = keys_.emplace_back();
  key.field = field;
  key.successor = &start_;
  key.spelling = spelling;
  const size_t compared = std::min(spelling.size(), sizeof key.words);
  std::memcpy(key.words, spelling.data(), compared);
  std::memset(key.masks, 0xFF, compared);
  by_spelling_.emplace(key.spelling, &key);
  return previous->successor = &key;
}

}  // namespace moulin
