#pragma once

#include <unistd.h>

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
  // In memory if it can be, since syncing small files would take most of the tests' time.
  static std::filesystem::path Root() {
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path();
  }

  std::string path_ = Root() / ("moulin-" + Random::Unpredictable().Uuid());
};

}  // namespace moulin
