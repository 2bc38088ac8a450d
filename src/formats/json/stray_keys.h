#pragma once

#include <atomic>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "data/type.h"

namespace moulin {

// Warns once of a JSON key that the table does not declare, and once of one that it declares in
// another case. Thread-safe.
class StrayKeys {
 public:
  explicit StrayKeys(const Schema& declared) { Declare("", Type::Row(declared)); }

  // A key that was not read, in the object at a path such as "order.lines[]".
  void Note(std::string_view object_path, std::string_view key);

 private:
  void Declare(const std::string& path, const Type& type);

  std::set<std::string> paths_;
  std::map<std::string, std::string> by_lower_case_;
  std::atomic<bool> has_noticed_case_ = false;
  std::atomic<bool> has_noticed_undeclared_ = false;
};

}  // namespace moulin
