#include "base/error.h"

#include <algorithm>
#include <new>

#include "base/secrets.h"
#include "base/text.h"

namespace moulin {

Error Error::At(Span span) const {
  Error placed = *this;
  if (!placed.span_) placed.span_ = span;
  return placed;
}

Error Error::Within(std::string_view context) const {
  Error wrapped = *this;
  wrapped.message_ = fmt::format("{}: {}", context, message_);
  return wrapped;
}

Error FormatError(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  return {kind, fmt::vformat(format, args)};
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return RetryableError("Out of memory.");
  } catch (const std::exception& error) {
    return BugError("Internal error: {}", error.what());
  } catch (...) {
    return BugError("Internal error of an unknown kind.");
  }
}

std::string RenderError(const Error& error, std::string_view name, std::string_view text) {
  if (!error.span()) return error.message();
  constexpr size_t kContextBytes = 100;
  const size_t begin = std::min<size_t>(error.span()->begin, text.size());
  const std::string_view before = text.substr(0, begin);
  const size_t line_begin = before.rfind('\n') + 1;  // npos + 1 is 0
  const size_t line_end = std::min(text.find_first_of("\r\n", begin), text.size());
  const size_t end = std::clamp<size_t>(error.span()->end, begin, line_end);
  const auto line_number = std::ranges::count(before, '\n') + 1;
  const size_t column = CountCodePoints(before.substr(line_begin)) + 1;

  size_t shown_begin = begin - std::min(begin - line_begin, kContextBytes);
  size_t shown_end = std::min(line_end, begin + kContextBytes);
  while (shown_begin < begin && IsUtf8Continuation(text[shown_begin])) ++shown_begin;
  while (shown_end < line_end && IsUtf8Continuation(text[shown_end])) ++shown_end;
  std::string line = HideSecretsInSql(text).substr(shown_begin, shown_end - shown_begin);
  std::ranges::replace(line, '\t', ' ');
  const size_t indent = CountCodePoints(text.substr(shown_begin, begin - shown_begin));
  const size_t width = CountCodePoints(text.substr(begin, std::min(end, shown_end) - begin));
  return fmt::format("{}\n  at {}:{}:{}\n{:>5} | {}\n      | {}{}", error.message(), name,
                     line_number, column, line_number, line, std::string(indent, ' '),
                     std::string(std::max<size_t>(width, 1), '^'));
}

void FailCheck(const char* condition, const char* file, int line) {
  throw BugError("Internal error: '{}' does not hold at {}:{}. Please report it.", condition, file,
                 line);
}

}  // namespace moulin
