#include "formats/name_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "base/error.h"

namespace moulin {
namespace {

std::string Describe(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

NamePattern::NamePattern(std::string_view pattern, std::string_view option) : option_(option) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                   PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_MATCH_INVALID_UTF,
                                   &error, &offset, nullptr);
  if (code == nullptr) {
    throw UserError("Option '{}' is not a regular expression: {} at character {}.", option,
                    Describe(error), offset + 1);
  }
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
}

bool NamePattern::Matches(std::string_view name) const {
  thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> kMatch(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                 reinterpret_cast<PCRE2_SPTR>(name.data()), name.size(), 0, 0,
                                 kMatch.get(), nullptr);
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    throw UserError("Option '{}' can't be matched to '{}': {}.", option_, name, Describe(result));
  }
  return result >= 0;
}

}  // namespace moulin
