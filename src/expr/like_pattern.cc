#include "expr/like_pattern.h"

#include <algorithm>

#include "base/text.h"
#include "expr/characters.h"

namespace moulin {
namespace {

constexpr char kAnyCharacter = '\xFF';

// Removes what the segment matches from the start of `text`.
bool TakeSegment(std::string_view& text, std::string_view segment) {
  std::string_view rest = text;
  for (const char wanted : segment) {
    if (rest.empty() || (wanted != kAnyCharacter && wanted != rest[0])) return false;
    rest.remove_prefix(wanted == kAnyCharacter ? SkipCharacters(rest, 1) : 1);
  }
  text = rest;
  return true;
}

// Removes all up to the end of the segment's first match.
bool TakeThroughSegment(std::string_view& text, std::string_view segment) {
  const std::string_view head = segment.substr(0, segment.find(kAnyCharacter));
  for (size_t start = text.find(head); start != text.npos; start = text.find(head)) {
    text.remove_prefix(start);
    if (TakeSegment(text, segment)) return true;
    if (text.empty()) break;
    TakeCharacter(text);
  }
  return false;
}

bool EndsWithSegment(std::string_view text, std::string_view segment) {
  if (segment.find(kAnyCharacter) == segment.npos) return text.ends_with(segment);
  const auto surplus = static_cast<int64_t>(CountCodePoints(text) - CountCodePoints(segment));
  text.remove_prefix(SkipCharacters(text, surplus));
  return TakeSegment(text, segment);
}

// Whether `character` is the escape, in which case it becomes the character that follows.
bool TakeEscaped(std::string_view& character, std::string_view& rest, std::string_view escape,
                 std::string_view specials) {
  if (character != escape) return false;
  character = rest.empty() ? "" : TakeCharacter(rest);
  if (character != escape && (character.size() != 1 || specials.find(character) == specials.npos)) {
    throw DataError("In a pattern, the escape {} must be followed by itself or one of {}", escape,
                    specials);
  }
  return true;
}

void CheckEscape(std::string_view escape) {
  if (CountCodePoints(escape) > 1) throw DataError("ESCAPE takes one character, not '{}'.", escape);
}

}  // namespace

LikePattern::LikePattern(std::string_view pattern, std::string_view escape, bool is_implied)
    : segments_(1) {
  CheckEscape(escape);
  while (!pattern.empty()) {
    std::string_view character = TakeCharacter(pattern);
    const bool may_escape =
        !is_implied || pattern.find_first_of("_%") == 0 || pattern.starts_with(escape);
    const bool is_plain = may_escape && TakeEscaped(character, pattern, escape, "_%");
    if (character == "%" && !is_plain) {
      segments_.emplace_back();
    } else if (character == "_" && !is_plain) {
      segments_.back() += kAnyCharacter;
    } else {
      segments_.back() += character;
    }
  }
}

bool LikePattern::Matches(std::string_view text) const {
  if (!TakeSegment(text, segments_.front())) return false;
  if (segments_.size() == 1) return text.empty();
  for (size_t i = 1; i + 1 < segments_.size(); ++i) {
    if (!TakeThroughSegment(text, segments_[i])) return false;
  }
  return EndsWithSegment(text, segments_.back());
}

std::string SimilarToRegex(std::string_view pattern, std::string_view escape) {
  static constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
      {"[:ALPHA:]", "a-zA-Z"},  {"[:UPPER:]", "A-Z"},       {"[:LOWER:]", "a-z"},
      {"[:DIGIT:]", "0-9"},     {"[:ALNUM:]", "a-zA-Z0-9"}, {"[:SPACE:]", " "},
      {"[:WHITESPACE:]", "\\s"}};
  CheckEscape(escape);
  std::string regex;
  bool in_class = false;
  while (!pattern.empty()) {
    const auto* named = std::ranges::find_if(kClasses, [&](const auto& entry) {
      return in_class && EqualsIgnoreCase(pattern.substr(0, entry.first.size()), entry.first);
    });
    if (named != std::end(kClasses)) {
      regex += named->second;
      pattern.remove_prefix(named->first.size());
      continue;
    }
    std::string_view character = TakeCharacter(pattern);
    if (TakeEscaped(character, pattern, escape, "[]()|^-+*_%?{}.") || character == "\\" ||
        character == "$") {
      regex += character == "\\" ? "\\\\" : fmt::format("\\Q{}\\E", character);
    } else if (!in_class && (character == "_" || character == "%")) {
      regex += character == "_" ? "." : ".*";
    } else {
      in_class = character == "[" || (in_class && character != "]");
      regex += character;
    }
  }
  return "(?s)\\A(?:" + regex + ")\\z";
}

}  // namespace moulin
