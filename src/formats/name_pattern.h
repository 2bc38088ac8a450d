#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace moulin {

// A regular expression, given in an option, that selects paths or names. Thread-safe.
class NamePattern {
 public:
  // `option` is for messages.
  NamePattern(std::string_view pattern, std::string_view option);
  // The whole name must match.
  bool Matches(std::string_view name) const;

 private:
  std::string option_;
  std::shared_ptr<const void> code_;
};

}  // namespace moulin
