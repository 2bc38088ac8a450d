#pragma once

#include <string>
#include <string_view>

#include "base/options.h"

namespace moulin {

// What plans, checkpoints and output hold in place of a secret.
inline constexpr std::string_view kHiddenSecret = "******";

// Whether the option's value lets one in somewhere, as a token or a password does.
bool IsSecretOption(std::string_view key);
OptionMap HideSecrets(OptionMap options);
// The same number of bytes, with stars for the value of each secret `'key' = 'value'`.
std::string HideSecretsInSql(std::string_view sql);

}  // namespace moulin
