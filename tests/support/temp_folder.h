#pragma once

#include <filesystem>
#include <string>

#include "base/random.h"
#include "base/storage.h"

namespace moulin {

// A new, empty folder that is removed with this object.
class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directories(path_); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return JoinPath(path_, name); }

 private:
  std::string path_ =
      std::filesystem::temp_directory_path() / ("moulin-" + Random::Unpredictable().Uuid());
};

}  // namespace moulin
