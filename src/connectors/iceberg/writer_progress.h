#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "iceberg/append.h"
#include "iceberg/table_metadata.h"

namespace moulin {

// One sink's line of commits to one branch, through all its restarts.
struct IcebergWriterId {
  std::string id;
  std::string branch;
  // The table's last sequence number before the writer began.
  int64_t start_sequence_number = 0;
};

// What a table says of a writer's commits. An empty id stands for "before the first".
struct WriterProgress {
  // The latest that the branch holds now. Nothing if its history no longer tells.
  std::optional<std::string> visible_commit;
  // The latest ever made, even if it was rolled back since. Nothing if the table has forgotten.
  std::optional<std::string> latest_commit;
};

WriterProgress ReadProgress(const iceberg::TableMetadata& table, const IcebergWriterId& writer);

// Whether the branch's history, as far as it is kept, holds that commit.
bool HistoryHolds(const iceberg::TableMetadata& table, const std::string& branch,
                  const std::string& commit_id);

// Marks an append to `table` as that commit: in its snapshot, and in a property that outlives it.
void RecordProgress(const iceberg::TableMetadata& table, const IcebergWriterId& writer,
                    const std::string& commit_id, bool is_last, iceberg::Append& append);

}  // namespace moulin
