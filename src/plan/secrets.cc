#include "plan/secrets.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "plan/runtime_settings.h"

namespace moulin {
namespace {

bool HoldsPassword(std::string_view uri) {
  const size_t scheme_end = uri.find("://");
  if (scheme_end == std::string_view::npos) return false;
  const std::string_view rest = uri.substr(scheme_end + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const size_t at = authority.find('@');
  return (at != std::string_view::npos && authority.find(':') < at) ||
         ToLower(rest).find("password=") != std::string::npos;
}

}  // namespace

bool IsSecret(std::string_view key, std::string_view value) {
  static constexpr std::string_view kEndings[] = {
      "accesskey",  "accesskeyid", "accountkey", "apikey",      "authorization", "authparams",
      "credential", "credentials", "jaasconfig", "keystorekey", "passwd",        "password",
      "privatekey", "secret",      "secretkey",  "servicekey",  "token",         "userinfo"};
  std::string letters = ToLower(key);
  std::erase_if(letters, [](unsigned char c) { return std::isalpha(c) == 0; });
  return settings::kSecret.Matches(key) || HoldsPassword(value) ||
         std::ranges::any_of(kEndings,
                             [&](std::string_view end) { return letters.ends_with(end); });
}

void HideSecrets(CompiledPlan& plan) {
  for (PlanNode& node : plan.nodes) {
    TableUse* use = TableOf(node);
    if (use == nullptr) continue;
    for (auto& [key, value] : use->table.options) {
      if (IsSecret(key, value)) value = kHiddenValue;
    }
  }
}

void RestoreSecrets(CompiledPlan& plan, const OptionMap& settings, const SecretFinder& find) {
  for (PlanNode& node : plan.nodes) {
    TableUse* use = TableOf(node);
    if (use == nullptr) continue;
    for (auto& [key, value] : use->table.options) {
      if (value != kHiddenValue) continue;
      const std::string of_table = fmt::format("{}.{}", use->name.table, key);
      std::optional<std::string> secret = settings::kSecret.Find(settings, of_table);
      if (!secret) secret = settings::kSecret.Find(settings, key);
      if (!secret) secret = find(*use, key);
      if (!secret) {
        throw UserError(
            "The plan leaves out the secret option '{}' of the table {}. Set 'secrets.{}' to its "
            "value, or define the table first.",
            key, use->name.ToString(), of_table);
      }
      value = *secret;
    }
  }
}

std::optional<std::string> FindSecret(const CompiledPlan& plan, const TableUse& use,
                                      const std::string& key) {
  for (const PlanNode& node : plan.nodes) {
    const TableUse* known = TableOf(node);
    if (known == nullptr || known->name != use.name) continue;
    const auto found = known->table.options.find(key);
    if (found != known->table.options.end() && found->second != kHiddenValue) return found->second;
  }
  return std::nullopt;
}

}  // namespace moulin
