#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/change_set.h"
#include "state/spill_space.h"

namespace moulin {

// Sorted keys and values in RocksDB, which is given whole sorted runs and compacts them by itself.
// It has no log and syncs nothing, since only copies of its files outlive it. Thread-safe, but
// writes must not overlap.
class DiskStore {
 public:
  struct File {
    std::string name;  // in folder()
    int64_t size;      // a file may grow, but these bytes of it never change
  };
  // Returns whether to go on.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  static std::unique_ptr<DiskStore> Create(SpillSpace& space);
  // Takes over `folder`, which holds copies of the files that Freeze listed, and only reads.
  static std::unique_ptr<DiskStore> OpenCopy(SpillSpace& space, std::string folder);
  // Removes its folder.
  virtual ~DiskStore() = default;

  virtual const std::string& folder() const = 0;

  virtual void Write(ChangeSet& changes) = 0;
  // Rewrites the store without what was deleted or replaced.
  virtual void Purge() = 0;

  // Calls `found` with the position and value of each key that is there.
  virtual void Find(std::span<const std::string> keys,
                    const std::function<void(size_t, std::string_view)>& found) const = 0;
  // Visits the keys from `begin` to just before `end`.
  virtual void Scan(std::string_view begin, std::string_view end, const Visitor& visit) const = 0;

  // The files that make up the store now. None is removed until Thaw.
  virtual std::vector<File> Freeze() = 0;
  virtual void Thaw() = 0;
};

}  // namespace moulin
