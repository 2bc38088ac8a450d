#pragma once

#include <string>
#include <vector>

namespace moulin {

struct InspectArguments {
  std::string path;
  std::vector<std::string> definitions;  // key=value
  bool json = false;
};

// `moulin inspect`. Returns the exit status.
int InspectCommand(const InspectArguments& arguments);

}  // namespace moulin
