#pragma once

#include <string>
#include <string_view>

namespace moulin::kafka {

inline constexpr int kMskTokenSeconds = 900;

// An OAUTHBEARER token for Amazon MSK's IAM access control, signed with the default AWS
// credentials. The region is the one in the brokers' names, or else the default.
std::string MakeMskToken(std::string_view servers);

}  // namespace moulin::kafka
