#pragma once

#include <memory>
#include <string>

namespace moulin {

// One process's hold on a local folder. The system lets go of it when the process dies.
class FolderLock {
 public:
  // Makes the folder if need be. Gives null if another holds it.
  static std::unique_ptr<FolderLock> TryAcquire(const std::string& folder);

  explicit FolderLock(int descriptor) : descriptor_(descriptor) {}
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace moulin
