#pragma once

#include <memory>
#include <optional>
#include <string_view>

namespace moulin {

// A regular expression in Java's syntax. It belongs to one task, and its copies share one match.
class Regex {
 public:
  // Nothing if the pattern is malformed.
  static std::optional<Regex> Compile(std::string_view pattern);

  // Finds the first match in `text`, which must outlive the use of the match. A search that
  // backtracks too much is a data error.
  bool Find(std::string_view text);
  // Finds the match after the last one.
  bool FindNext();

  int group_count() const;
  // Of the last match. Group 0 is all of it. Nothing if the group took no part.
  std::optional<std::string_view> Group(int number) const;
  size_t begin() const;
  size_t end() const;

 private:
  struct State;
  explicit Regex(std::shared_ptr<State> state) : state_(std::move(state)) {}
  bool FindFrom(size_t offset);

  std::shared_ptr<State> state_;
};

}  // namespace moulin
