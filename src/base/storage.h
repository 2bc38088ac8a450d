#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace moulin {

// Thread-safe.
class InputFile {
 public:
  virtual ~InputFile() = default;
  virtual int64_t size() const = 0;
  // Fills `target` from `offset`. Returns less than `size` only at the end of the file.
  virtual size_t ReadAt(int64_t offset, char* target, size_t size) const = 0;
};

// Unbuffered. A file that is destroyed before Close() may hold anything.
class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual void Append(std::string_view bytes) = 0;
  // Once this returns, the file and its name survive a loss of power.
  virtual void Close() = 0;
};

struct FileInfo {
  std::string path;  // in the form that was asked for, with or without a scheme
  bool is_directory = false;
  int64_t size = 0;
  int64_t modified_millis = 0;
};

// Files, behind an interface so that tests can inject faults. Paths are plain or "file:" URIs.
// Thread-safe. Parent folders are created as needed.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::unique_ptr<InputFile> Open(std::string_view path) = 0;
  // Replaces any file at `path`.
  virtual std::unique_ptr<OutputFile> Create(std::string_view path) = 0;
  virtual std::optional<FileInfo> Stat(std::string_view path) = 0;
  // A folder's own entries, by name. A missing folder has none.
  virtual std::vector<FileInfo> List(std::string_view path) = 0;
  // Atomic and durable. Replaces any file at `to`.
  virtual void Rename(std::string_view from, std::string_view to) = 0;
  // Removes a file, or a folder with all in it. A missing one is no error.
  virtual void Remove(std::string_view path) = 0;

  std::string ReadAll(std::string_view path);
  void WriteAll(std::string_view path, std::string_view bytes);
  // Readers see the old content or the new, never a part.
  void WriteAtomically(std::string_view path, std::string_view bytes);
  // Removes a file that nothing refers to. A failure is only worth a notice.
  void Discard(std::string_view path);
  // Makes the folder, for those who need it before it holds a file.
  void EnsureFolder(std::string_view path);

  static Storage& Local();
};

std::string JoinPath(std::string_view folder, std::string_view name);
std::string_view BaseName(std::string_view path);
// `path` without its "file:" scheme. Any other scheme is refused.
std::string LocalPath(std::string_view path);
// As LocalPath, made absolute and free of "." and "..".
std::string AbsolutePath(std::string_view path);

}  // namespace moulin
