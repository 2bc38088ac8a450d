#include "base/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/storage.h"

namespace moulin {

std::unique_ptr<FolderLock> FolderLock::TryAcquire(const std::string& folder) {
  const std::string path = LocalPath(JoinPath(folder, "lock"));
  while (true) {
    Storage::Local().WriteAll(path, "");
    const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT) continue;
    auto lock = std::make_unique<FolderLock>(descriptor);
    if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) return nullptr;
      throw RetryableError("Can't lock '{}': {}.", path, std::generic_category().message(errno));
    }
    // The last holder may have removed the folder, and a lock on a removed file keeps no one out.
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && status.st_nlink > 0) return lock;
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace moulin
