#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/filesystem/file_table.h"
#include "formats/name_pattern.h"

namespace moulin {

// One query's use of a table of files. Immutable.
struct FileScan {
  // The files that may hold wanted rows, in the order of their paths. Only a job's first listing
  // tells the user of what it passes over.
  std::vector<FileInfo> ListFiles(const Environment& environment, bool is_first) const;
  // The value of a partition or metadata column, which all of a file's rows share.
  Value FileValue(const std::string& column, const FileInfo& file) const;

  TableUse use;
  FileTable table;
  ScanRequest request;
  // The requested columns that come from the files' content.
  Schema decoded;
  std::shared_ptr<const InputFormat> input;
  std::optional<NamePattern> path_pattern;
  std::optional<Duration> monitor_interval;
  int64_t min_split_bytes = 0;
};

std::unique_ptr<SplitEnumerator> MakeFileEnumerator(std::shared_ptr<const FileScan> scan,
                                                    const SubtaskContext& context,
                                                    const std::optional<std::string>& state);

}  // namespace moulin
