#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace moulin {

// A pattern of LIKE. Matching takes at most the product of the two lengths.
class LikePattern {
 public:
  // `escape` is one character or none. A misplaced one is a data error, unless it `is_implied`,
  // and then it stands for itself.
  LikePattern(std::string_view pattern, std::string_view escape, bool is_implied);

  bool Matches(std::string_view text) const;

 private:
  // The stretches between the percent signs. An underscore is a byte that UTF-8 never uses.
  std::vector<std::string> segments_;
};

// The regular expression that matches what the pattern of SIMILAR TO does.
std::string SimilarToRegex(std::string_view pattern, std::string_view escape);

}  // namespace moulin
