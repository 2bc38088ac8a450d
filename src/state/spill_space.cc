#include "state/spill_space.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/storage.h"

namespace moulin {
namespace {

constexpr std::string_view kPrefix = "moulin-spill-";
// Made once the owner has locked the folder, so no one takes a new folder for an abandoned one.
constexpr std::string_view kLockedMark = "locked";

int OpenFolder(const std::string& path) {
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// The root is often shared, so only this user's own real folders are touched.
void RemoveAbandoned(const std::string& root) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(root, ignored)) {
    const std::string path = entry.path().string();
    const int folder = BaseName(path).starts_with(kPrefix) ? OpenFolder(path) : -1;
    if (folder < 0) continue;
    struct stat status{};
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        access(JoinPath(path, kLockedMark).c_str(), F_OK) == 0 &&
        flock(folder, LOCK_EX | LOCK_NB) == 0) {
      std::filesystem::remove_all(path, ignored);
    }
    close(folder);
  }
}

}  // namespace

SpillSpace::~SpillSpace() {
  if (lock_ < 0) return;
  Storage::Local().Discard(folder_);
  close(lock_);
}

void SpillSpace::MakeFolder() {
  const char* system_root = std::getenv("TMPDIR");
  const std::string root = !root_.empty()           ? LocalPath(root_)
                           : system_root != nullptr ? system_root
                                                    : "/tmp";
  Storage::Local().EnsureFolder(root);
  RemoveAbandoned(root);
  folder_ = JoinPath(root, fmt::format("{}XXXXXX", kPrefix));
  if (mkdtemp(folder_.data()) != nullptr) lock_ = OpenFolder(folder_);
  if (lock_ < 0) {
    throw RetryableError("Can't make a folder to spill to in '{}': {}. 'io.tmp.dirs' moves it.",
                         root, std::generic_category().message(errno));
  }
  // Without the lock or the mark, it is only left behind if the process is killed.
  if (flock(lock_, LOCK_EX) == 0) mkdir(JoinPath(folder_, kLockedMark).c_str(), 0700);
}

std::string SpillSpace::NewPath(std::string_view kind) {
  const std::lock_guard lock(mutex_);
  if (lock_ < 0) MakeFolder();
  return JoinPath(folder_, fmt::format("{}-{}", kind, ++paths_made_));
}

}  // namespace moulin
