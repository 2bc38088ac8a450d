#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/storage.h"
#include "state/key_group.h"

namespace moulin {

// A copy of one of a store's files. Checkpoints share it for as long as the store keeps the file.
struct StateFile {
  std::string name;         // in the store
  std::string stored_name;  // in the checkpoints' folder of state
  int64_t size = 0;
  uint64_t checksum = 0;
};

// One subtask's keyed state in a checkpoint: its entries themselves if they are few, or else the
// files of its store.
struct StateSnapshot {
  static StateSnapshot ReadFrom(ByteReader& in);
  void WriteTo(ByteWriter& out) const;

  KeyGroupRange key_groups;
  int64_t keys = 0;
  std::string entries;
  std::vector<StateFile> files;
};

// A snapshot as it is taken on the data path.
struct PendingSnapshot {
  StateSnapshot snapshot;
  // If set, gives the snapshot's files, after copying into `folder` those that are not there. It
  // may run on any thread, but must end before the table's next snapshot.
  std::function<std::vector<StateFile>(Storage& storage, const std::string& folder)> upload;
};

// Copies the first `size` bytes of a local file to `path`, and returns their checksum.
uint64_t StoreStateFile(const std::string& local_path, int64_t size, Storage& storage,
                        const std::string& path);
// Reads a file from `folder`, into `copy` unless that is null. One that is missing or damaged is
// an error that names it.
void FetchStateFile(Storage& storage, const std::string& folder, const StateFile& file,
                    OutputFile* copy);

}  // namespace moulin
