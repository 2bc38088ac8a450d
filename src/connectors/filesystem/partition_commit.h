#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/filesystem/partition_path.h"
#include "data/time_zone.h"
#include "expr/time_pattern.h"
#include "table/connector.h"

namespace moulin {

// Says when a partition is complete enough to get its success file.
class PartitionCommit {
 public:
  static OptionSpecs Options();
  // Nothing if the table asks for no success files.
  static std::optional<PartitionCommit> Make(const OptionMap& options, PartitionPath partitions);

  const std::string& success_file() const { return success_file_; }
  // `path` is the partition's, inside the table. It has had rows since `first_row_millis`.
  bool IsDue(std::string_view path, int64_t first_row_millis, int64_t now_millis,
             int64_t watermark);

 private:
  PartitionCommit(const OptionMap& options, PartitionPath partitions);
  // Nothing if a value that it needs is null.
  std::optional<int64_t> TimeOf(std::string_view path);

  PartitionPath partitions_;
  std::string success_file_;
  bool by_partition_time_;
  int64_t delay_millis_;
  std::string pattern_;
  std::string format_text_;
  std::optional<TimePattern> format_;
  TimeZone zone_;
};

}  // namespace moulin
