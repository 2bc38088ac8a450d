#include "connectors/filesystem/file_compaction.h"

#include <algorithm>

#include "connectors/filesystem/file_table.h"
#include "formats/fanout_writer.h"

namespace moulin {
namespace {

constexpr size_t kCopyBytes = 4 << 20;
constexpr int kBatchRows = 4096;

void JoinBytes(Storage& storage, const std::vector<std::string>& parts, OutputFile& joined) {
  std::string buffer(kCopyBytes, '\0');
  for (const std::string& part : parts) {
    const std::unique_ptr<InputFile> file = storage.Open(part);
    int64_t offset = 0;
    while (const size_t count = file->ReadAt(offset, buffer.data(), buffer.size())) {
      joined.Append({buffer.data(), count});
      offset += static_cast<int64_t>(count);
    }
  }
  joined.Close();
}

}  // namespace

void FileMerger::Merge(const Environment& environment, const std::vector<std::string>& parts,
                       const std::string& path) const {
  Storage& storage = environment.storage;
  if (!input) return JoinBytes(storage, parts, *storage.Create(path));
  const std::unique_ptr<FileWriter> writer = output(storage.Create(path));
  const int64_t buffer_bytes = FanoutWriter::BufferShare(environment.memory, 1);
  MemoryCharge charge(environment.memory);
  for (const std::string& part : parts) {
    const std::unique_ptr<FileReader> reader = input->Open(storage, {part});
    while (const std::optional<Batch> batch = reader->Next(kBatchRows)) {
      writer->Write(*batch);
      if (writer->buffered_bytes() > buffer_bytes) writer->Flush();
      charge.Set(writer->buffered_bytes());
    }
  }
  writer->Close();
}

std::vector<std::vector<std::string>> PackFiles(std::vector<FileInfo> files, int64_t target_bytes) {
  std::ranges::sort(files, {}, &FileInfo::path);
  std::vector<std::vector<std::string>> runs;
  int64_t run_bytes = 0;
  for (FileInfo& file : files) {
    if (runs.empty() || FolderOf(runs.back().front()) != FolderOf(file.path) ||
        run_bytes + file.size > target_bytes) {
      runs.emplace_back();
      run_bytes = 0;
    }
    run_bytes += file.size;
    runs.back().push_back(std::move(file.path));
  }
  return runs;
}

}  // namespace moulin
