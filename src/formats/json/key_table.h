#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/bytes.h"

namespace moulin {

// The member names of one kind of JSON object. It learns which name follows which, so that in
// regular data a name costs one comparison, whether or not it is a wanted field.
class KeyTable {
 public:
  struct Key {
    // `span` is a token that can be read 16 bytes on.
    bool IsSpelled(std::string_view span) const {
      if (span.size() != spelling.size()) return false;
      if (span.size() > 16) return span == spelling;
      const uint64_t first = (Load<uint64_t>(span.data()) & masks[0]) ^ words[0];
      const uint64_t second = (Load<uint64_t>(span.data() + 8) & masks[1]) ^ words[1];
      return (first | second) == 0;
    }

    uint64_t words[2] = {};
    uint64_t masks[2] = {};
    int field = -1;      // -1 if it is not wanted
    bool is_new = true;  // for the caller to clear
    Key* successor = nullptr;
    std::string spelling;  // as in the text, quotes included
  };

  explicit KeyTable(std::vector<std::string> field_names);
  KeyTable(const KeyTable&) = delete;
  KeyTable& operator=(const KeyTable&) = delete;

  // Comes before an object's first key.
  Key* start() { return &start_; }
  // The key that has this spelling and this name once unescaped, now expected after `previous`.
  Key* Learn(Key* previous, std::string_view spelling, std::string_view name);

 private:
  std::vector<std::string> field_names_;
  std::unordered_map<std::string_view, int> fields_;
  Key start_;
  // Stands in for every key once the table is full. Like `start_`, it matches no text.
  Key overflow_;
  std::deque<Key> keys_;
  std::unordered_map<std::string_view, Key*> by_spelling_;
};

}  // namespace moulin
