#pragma once

#include <string>
#include <vector>

namespace moulin {

struct RunArguments {
  std::string script;
  std::vector<std::string> definitions;  // key=value
  std::string config;
  std::string output = "table";
  bool fresh = false;
};

// `moulin run`. Ends the process or, after an error, returns its exit status.
int RunCommand(const RunArguments& arguments);

}  // namespace moulin
