#include "state/state_snapshot.h"

#include <algorithm>

#include "base/error.h"

namespace moulin {
namespace {

// The checksum is folded from those of blocks of this size, so it is part of the format.
constexpr int64_t kBlockBytes = 1 << 20;

uint64_t Copy(const InputFile& from, int64_t size, OutputFile* to) {
  uint64_t checksum = 0;
  std::string block;
  for (int64_t offset = 0; offset < size; offset += kBlockBytes) {
    block.resize(std::min(kBlockBytes, size - offset));
    block.resize(from.ReadAt(offset, block.data(), block.size()));
    checksum = checksum * 0x9E3779B97F4A7C15 + HashBytes(block);
    if (to != nullptr) to->Append(block);
  }
  return checksum;
}

std::string ReadFileName(ByteReader& in) {
  std::string name(in.Bytes());
  if (name.find('/') != std::string::npos || name.starts_with('.'))
    throw CorruptionError("'{}' can't be the name of a file of state.", name);
  return name;
}

}  // namespace

StateSnapshot StateSnapshot::ReadFrom(ByteReader& in) {
  StateSnapshot snapshot{
      {static_cast<int>(in.Int()), static_cast<int>(in.Int())}, in.Int(), std::string(in.Bytes())};
  for (int64_t left = in.Int(); left > 0; --left) {
    snapshot.files.push_back(
        {ReadFileName(in), ReadFileName(in), in.Int(), static_cast<uint64_t>(in.Int())});
  }
  return snapshot;
}

void StateSnapshot::WriteTo(ByteWriter& out) const {
  out.Int(key_groups.begin).Int(key_groups.end).Int(keys).Bytes(entries).Int(std::ssize(files));
  for (const StateFile& file : files) {
    out.Bytes(file.name).Bytes(file.stored_name);
    out.Int(file.size).Int(static_cast<int64_t>(file.checksum));
  }
}

uint64_t StoreStateFile(const std::string& local_path, int64_t size, Storage& storage,
                        const std::string& path) {
  const std::unique_ptr<OutputFile> copy = storage.Create(path);
  const uint64_t checksum = Copy(*Storage::Local().Open(local_path), size, copy.get());
  copy->Close();
  return checksum;
}

void FetchStateFile(Storage& storage, const std::string& folder, const StateFile& file,
                    OutputFile* copy) {
  const std::string path = JoinPath(folder, file.stored_name);
  if (!storage.Stat(path)) throw CorruptionError("'{}', a file of state, is missing.", path);
  const std::unique_ptr<InputFile> stored = storage.Open(path);
  if (stored->size() != file.size) {
    throw CorruptionError("'{}' is damaged: it has {} bytes, and should have {}.", path,
                          stored->size(), file.size);
  }
  if (Copy(*stored, file.size, copy) != file.checksum)
    throw CorruptionError("'{}' is damaged: its checksum does not match.", path);
}

}  // namespace moulin
