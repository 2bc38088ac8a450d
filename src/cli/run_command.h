#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/error.h"

namespace moulin {

struct RunArguments {
  std::string script;
  std::vector<std::string> definitions;  // key=value
  std::string config;
  std::string output = "table";
  bool fresh = false;
  bool drain = false;
};

// `moulin run`. Ends the process or, after an error, returns its exit status.
int RunCommand(const RunArguments& arguments);

// The key and the value of a -D.
std::pair<std::string, std::string> SplitDefinition(const std::string& definition);
int ExitStatusOf(ErrorKind kind);

}  // namespace moulin
