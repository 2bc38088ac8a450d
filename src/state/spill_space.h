#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/memory_budget.h"

namespace moulin {

// The local folder where one job keeps what has left memory. Nothing in it outlives the job: it is
// made on first use and removed on destruction, and those of dead processes are removed too.
// Thread-safe.
class SpillSpace {
 public:
  // With an empty `root`, the system's temporary folder.
  SpillSpace(std::string root, MemoryBudget& memory) : root_(std::move(root)), memory_(memory) {}
  ~SpillSpace();

  MemoryBudget& memory() const { return memory_; }
  // A path that nothing has yet.
  std::string NewPath(std::string_view kind);

  // The one cache of all the job's stores. Defined with them.
  struct BlockCache;
  std::shared_ptr<BlockCache> block_cache();

 private:
  void MakeFolder();

  const std::string root_;
  MemoryBudget& memory_;
  std::mutex mutex_;
  std::string folder_;
  int lock_ = -1;  // a descriptor of the folder
  int64_t paths_made_ = 0;
  std::weak_ptr<BlockCache> block_cache_;
};

}  // namespace moulin
