#include "expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "expr/characters.h"

namespace moulin {
namespace {

constexpr uint32_t kMatchLimit = 20'000'000;
constexpr uint32_t kMemoryLimitKibibytes = 32 << 10;

// Rewrites what Java spells differently from PCRE2.
class Translator {
 public:
  explicit Translator(std::string_view pattern) : rest_(pattern) {}

  std::string Run() {
    while (!rest_.empty()) {
      if (Skip("\\Q")) {
        out_.append("\\Q").append(TakeUntil("\\E")).append("\\E");
      } else if (Skip("\\u")) {
        UnicodeEscape();
      } else if (rest_.starts_with("\\p{") || rest_.starts_with("\\P{")) {
        Property();
      } else if (rest_[0] == '\\') {
        Copy(2);
      } else if (class_depth_ == 0 && rest_.starts_with("(?")) {
        Flags();
      } else {
        Character();
      }
    }
    return (unicode_classes_ ? "(*UCP)" : "") + out_;
  }

 private:
  bool Skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  void Copy(size_t count) {
    out_ += rest_.substr(0, count);
    rest_.remove_prefix(std::min(count, rest_.size()));
  }

  std::string_view TakeUntil(std::string_view closer) {
    const std::string_view text = rest_.substr(0, rest_.find(closer));
    rest_.remove_prefix(text.size());
    Skip(closer);
    return text;
  }

  std::optional<uint32_t> TakeCodeUnit() {
    uint32_t unit = 0;
    const char* first = rest_.data();
    if (rest_.size() < 4 || std::from_chars(first, first + 4, unit, 16).ptr != first + 4) {
      return std::nullopt;
    }
    rest_.remove_prefix(4);
    return unit;
  }

  void UnicodeEscape() {
    std::optional<uint32_t> code = TakeCodeUnit();
    if (code && (*code >> 10) == (0xD800 >> 10) && Skip("\\u")) {
      code = 0x10000 + ((*code & 0x3FF) << 10) + (TakeCodeUnit().value_or(0) & 0x3FF);
    }
    out_ += code ? fmt::format("\\x{{{:x}}}", *code) : "\\u";
  }

  void Property() {
    static constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
        {"Lower", "a-z"},
        {"Upper", "A-Z"},
        {"ASCII", "\\x00-\\x7F"},
        {"Alpha", "a-zA-Z"},
        {"Digit", "0-9"},
        {"Alnum", "a-zA-Z0-9"},
        {"Punct", "!-/:-@\\[-`{-\\~"},
        {"Graph", "!-\\~"},
        {"Print", " -\\~"},
        {"Blank", " \\t"},
        {"Cntrl", "\\x00-\\x1F\\x7F"},
        {"XDigit", "0-9a-fA-F"},
        {"Space", "\\s"},
        {"javaLowerCase", "\\p{Lowercase}"},
        {"javaUpperCase", "\\p{Uppercase}"},
        {"javaWhitespace", "\\p{White_Space}"},
        {"javaLetter", "\\p{L}"},
        {"javaDigit", "\\p{Nd}"},
        {"IsLetter", "\\p{L}"},
        {"IsDigit", "\\p{Nd}"},
        {"IsPunctuation", "\\p{P}"},
    };
    const char letter = rest_[1];
    rest_.remove_prefix(3);
    std::string_view name = TakeUntil("}");
    for (const auto& [java_name, members] : kClasses) {
      if (name != java_name) continue;
      out_ += fmt::format("[{}{}]", letter == 'P' ? "^" : "", members);
      return;
    }
    // PCRE2 has no blocks, so one is read as the script of the same name.
    if (name.starts_with("Is") || name.starts_with("In")) name.remove_prefix(2);
    out_ += fmt::format("\\{}{{{}}}", letter, name);
  }

  // Java's u, d and U mean other things to PCRE2, or nothing.
  void Flags() {
    Copy(2);
    const size_t end = rest_.find_first_not_of("idmsuxU-");
    if (end == rest_.npos || (rest_[end] != ')' && rest_[end] != ':')) return;
    for (const char flag : rest_.substr(0, end)) {
      unicode_classes_ = unicode_classes_ || flag == 'U';
      if (flag != 'u' && flag != 'd' && flag != 'U') out_ += flag;
    }
    rest_.remove_prefix(end);
  }

  void Character() {
    const char c = rest_[0];
    if (c == '[') {
      ++class_depth_;
      Copy(rest_.starts_with("[^") ? 2 : 1);
      // Here these are members, not the end of the class or the start of a POSIX name.
      if (rest_.starts_with(']') || rest_.starts_with(':')) {
        out_ += '\\';
        Copy(1);
      }
      return;
    }
    if (class_depth_ > 0) {
      // Of PCRE2's operators on classes, Java has only &&.
      const bool after_class =
          out_.ends_with(']') || (out_.size() > 1 && out_.end()[-2] == '\\' &&
                                  std::string_view("dDsSwW").find(out_.back()) != rest_.npos);
      if (c == '|' || c == '~' || (c == '-' && (out_.ends_with('-') || after_class))) out_ += '\\';
      class_depth_ -= c == ']' ? 1 : 0;
    }
    Copy(1);
  }

  std::string_view rest_;
  std::string out_;
  int class_depth_ = 0;
  bool unicode_classes_ = false;
};

template <auto kFree>
struct Free {
  void operator()(auto* pointer) const { kFree(pointer); }
};

}  // namespace

struct Regex::State {
  std::string pattern;
  std::unique_ptr<pcre2_code, Free<pcre2_code_free>> code;
  std::unique_ptr<pcre2_match_data, Free<pcre2_match_data_free>> match;
  std::unique_ptr<pcre2_match_context, Free<pcre2_match_context_free>> limits;
  const PCRE2_SIZE* offsets = nullptr;
  std::string_view text;
  int searches = 0;
};

std::optional<Regex> Regex::Compile(std::string_view pattern) {
  const std::string translated = "(*ANYCRLF)" + Translator(pattern).Run();
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  auto state = std::make_shared<State>(std::string(pattern));
  state->code.reset(pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_ALT_EXTENDED_CLASS,
      &error, &error_offset, nullptr));
  if (!state->code) return std::nullopt;
  state->match.reset(pcre2_match_data_create_from_pattern(state->code.get(), nullptr));
  state->limits.reset(pcre2_match_context_create(nullptr));
  if (!state->match || !state->limits) throw std::bad_alloc();
  state->offsets = pcre2_get_ovector_pointer(state->match.get());
  pcre2_set_match_limit(state->limits.get(), kMatchLimit);
  pcre2_set_heap_limit(state->limits.get(), kMemoryLimitKibibytes);
  return Regex(std::move(state));
}

bool Regex::Find(std::string_view text) {
  state_->text = text.empty() ? "" : text;
  return FindFrom(0);
}

bool Regex::FindNext() {
  if (end() > begin()) return FindFrom(end());
  const std::string_view rest = state_->text.substr(end());
  return !rest.empty() && FindFrom(end() + SkipCharacters(rest, 1));
}

bool Regex::FindFrom(size_t offset) {
  State& state = *state_;
  // Machine code pays off only for a pattern that is used again and again.
  constexpr int kSearchesBeforeCompiling = 32;
  if (state.searches < kSearchesBeforeCompiling && ++state.searches == kSearchesBeforeCompiling) {
    pcre2_jit_compile(state.code.get(), PCRE2_JIT_COMPLETE);
  }
  const auto match = [&](uint32_t options) {
    return pcre2_match(state.code.get(), reinterpret_cast<PCRE2_SPTR>(state.text.data()),
                       state.text.size(), offset, options, state.match.get(), state.limits.get());
  };
  int result = match(0);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = match(PCRE2_NO_JIT);
  if (result < PCRE2_ERROR_NOMATCH) {
    throw DataError(
        "The regular expression '{:.100}' backtracks too much on '{:.100}'. Make its "
        "repeats possessive, as in a++, or less ambiguous.",
        state.pattern, state.text);
  }
  return result > 0;
}

int Regex::group_count() const {
  return static_cast<int>(pcre2_get_ovector_count(state_->match.get())) - 1;
}

std::optional<std::string_view> Regex::Group(int number) const {
  const PCRE2_SIZE* range = state_->offsets + 2 * number;
  if (range[0] == PCRE2_UNSET) return std::nullopt;
  return state_->text.substr(range[0], range[1] - range[0]);
}

size_t Regex::begin() const { return state_->offsets[0]; }
size_t Regex::end() const { return state_->offsets[1]; }

}  // namespace moulin
