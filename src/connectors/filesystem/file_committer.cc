#include "connectors/filesystem/file_committer.h"

#include <deque>
#include <set>

#include "base/bytes.h"
#include "base/error.h"
#include "connectors/filesystem/file_table.h"

namespace moulin {
namespace {

constexpr std::string_view kFormat = "file-committer";
constexpr int kVersion = 1;

std::string_view FolderOf(std::string_view path) { return path.substr(0, path.rfind('/')); }

void WritePaths(ByteWriter& writer, const std::vector<std::string>& paths) {
  writer.Int(std::ssize(paths));
  for (const std::string& path : paths) writer.Bytes(path);
}

std::vector<std::string> ReadPaths(ByteReader& reader) {
  std::vector<std::string> paths;
  for (int64_t count = reader.Int(); count > 0; --count) paths.emplace_back(reader.Bytes());
  return paths;
}

class FileCommitter final : public Committer {
 public:
  FileCommitter(Storage& storage, FileCommitPlan plan, const std::optional<std::string>& state)
      : storage_(storage), plan_(std::move(plan)) {
    const std::optional<FileInfo> root = storage_.Stat(plan_.root);
    if (root && !root->is_directory) {
      throw UserError("Can't write into '{}': it is a file, not a folder.", plan_.root);
    }
    // So that a table with no rows can be read.
    storage_.EnsureFolder(plan_.root);
    if (state) Restore(*state);
  }

  void Stage(CommitInterval interval) override {
    gathered_.insert(gathered_.end(), interval.committables.begin(), interval.committables.end());
    // An overwrite shows nothing until it is whole.
    if (plan_.overwritten_folders && !interval.is_last) return;
    Pending pending{.checkpoint_id = interval.checkpoint_id, .added = std::exchange(gathered_, {})};
    if (plan_.overwritten_folders) pending.removed = ListReplaced(pending.added);
    if (!pending.added.empty() || !pending.removed.empty()) pending_.push_back(std::move(pending));
  }

  std::string Snapshot() const override {
    ByteWriter writer;
    WritePaths(writer, gathered_);
    for (const Pending& pending : pending_) {
      writer.Int(pending.checkpoint_id);
      WritePaths(writer, pending.added);
      WritePaths(writer, pending.removed);
    }
    return Seal(kFormat, kVersion, writer.Finish());
  }

  int Commit(int64_t checkpoint_id) override {
    int published = 0;
    while (!pending_.empty() && pending_.front().checkpoint_id <= checkpoint_id) {
      published += Publish(pending_.front()) ? 1 : 0;
      pending_.pop_front();
    }
    return published;
  }

 private:
  struct Pending {
    int64_t checkpoint_id = 0;
    std::vector<std::string> added;
    std::vector<std::string> removed;
  };

  void Restore(const std::string& state) {
    ByteReader reader(Unseal(kFormat, kVersion, state, plan_.root).payload);
    gathered_ = ReadPaths(reader);
    while (!reader.AtEnd())
      pending_.push_back({reader.Int(), ReadPaths(reader), ReadPaths(reader)});
  }

  std::vector<std::string> ListReplaced(const std::vector<std::string>& added) const {
    std::set<std::string> folders(plan_.overwritten_folders->begin(),
                                  plan_.overwritten_folders->end());
    for (const std::string& path : added) folders.emplace(FolderOf(path));
    std::vector<std::string> files;
    for (const std::string& folder : folders) ListVisible(folder, files);
    return files;
  }

  void ListVisible(const std::string& folder, std::vector<std::string>& files) const {
    for (const FileInfo& entry : storage_.List(folder)) {
      if (IsHidden(BaseName(entry.path))) continue;
      if (entry.is_directory) {
        ListVisible(entry.path, files);
      } else {
        files.push_back(entry.path);
      }
    }
  }

  // Whether anything was left to do.
  bool Publish(const Pending& pending) {
    bool has_changed = false;
    for (const std::string& path : pending.added) {
      if (storage_.Stat(HiddenPathOf(path))) {
        storage_.Rename(HiddenPathOf(path), path);
        has_changed = true;
      } else if (!storage_.Stat(path)) {
        throw CorruptionError(
            "The checkpoint holds rows for '{}', but neither it nor its pending form '{}' exists. "
            "Put it back, or start over with --fresh.",
            path, BaseName(HiddenPathOf(path)));
      }
    }
    for (const std::string& path : pending.removed) {
      has_changed = has_changed || storage_.Stat(path);
      storage_.Remove(path);
    }
    return has_changed;
  }

  Storage& storage_;
  FileCommitPlan plan_;
  std::vector<std::string> gathered_;
  std::deque<Pending> pending_;
};

}  // namespace

std::string HiddenPathOf(std::string_view path) {
  return fmt::format("{}/.{}.inprogress", FolderOf(path), BaseName(path));
}

std::unique_ptr<Committer> MakeFileCommitter(Storage& storage, FileCommitPlan plan,
                                             const std::optional<std::string>& state) {
  return std::make_unique<FileCommitter>(storage, std::move(plan), state);
}

}  // namespace moulin
