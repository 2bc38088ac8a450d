#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "connectors/iceberg/read_options.h"
#include "iceberg/change_reader.h"
#include "runtime/source.h"

namespace moulin {

// The planning of one snapshot.
struct PlanningMark {
  static PlanningMark ReadFrom(ByteReader& reader);
  void WriteTo(ByteWriter& writer) const;

  // Rises with each.
  int64_t ordinal = 0;
  // The oldest whose files are needed.
  std::optional<int64_t> snapshot_id;
};

// Either slices of files, whose rows are all inserts, or all the changes that one snapshot made.
struct IcebergSplit {
  struct Part {
    FileSlice slice;
    iceberg::FileTask task;
  };

  static IcebergSplit Decode(const Split& split);
  Split Encode() const;

  std::string id;
  std::string table_uuid;
  // Of the table's schema and name mapping when the split was made. Its files may need them.
  int64_t columns_digest = 0;
  PlanningMark mark;
  int64_t earliest_millis = kMinTime;

  std::deque<Part> parts;
  int64_t rows_left = INT64_MAX;

  std::vector<iceberg::FileChange> changes;
  iceberg::ChangeReader::Position position;
};

// Cuts large files up and packs small ones together. The splits have nothing but their parts.
std::vector<IcebergSplit> PackFiles(const std::vector<iceberg::ScanFile>& files, SplitSizes sizes,
                                    int readers);

}  // namespace moulin
