#include "connectors/iceberg/writer_progress.h"

#include <map>

#include "base/error.h"
#include "base/text.h"

namespace moulin {
namespace {

using iceberg::Snapshot;
using iceberg::TableMetadata;

const std::string kWriterKey = "moulin.writer-id";
const std::string kCommitKey = "moulin.commit-id";
const std::string kProgressPrefix = "moulin.progress.";
// The sequence number up to which the properties of ended writers may have been removed.
const std::string kForgottenKey = "moulin.progress-forgotten-through";
// Every batch INSERT is a writer, so without a limit the properties would grow for ever.
constexpr size_t kEndedWritersKept = 100;

struct ProgressProperty {
  static ProgressProperty Parse(std::string_view key, std::string_view text) {
    const std::vector<std::string_view> parts = SplitText(text, ' ');
    if (parts.size() != 4 || parts[0] != "v1" || !ParseInt64(parts[2])) {
      throw CorruptionError("The table property '{}' is malformed, or from a newer Moulin.", key);
    }
    return {std::string(parts[1]), *ParseInt64(parts[2]), parts[3] == "ended"};
  }
  std::string ToString() const {
    return fmt::format("v1 {} {} {}", commit_id, sequence_number, has_ended ? "ended" : "open");
  }

  std::string commit_id;
  int64_t sequence_number = 0;
  bool has_ended = false;
};

std::string_view EntryOf(const OptionMap& entries, const std::string& key) {
  const auto found = entries.find(key);
  return found == entries.end() ? std::string_view() : found->second;
}

// Null at the root, and where the parent has expired. Sequence numbers fall, so a walk ends.
const Snapshot* ParentOf(const TableMetadata& table, const Snapshot& snapshot) {
  const Snapshot* parent = table.FindSnapshot(snapshot.parent_id);
  return parent != nullptr && parent->sequence_number < snapshot.sequence_number ? parent : nullptr;
}

}  // namespace

WriterProgress ReadProgress(const TableMetadata& table, const IcebergWriterId& writer) {
  const std::string key = kProgressPrefix + writer.id;
  ProgressProperty latest;
  WriterProgress progress;
  if (const std::string_view text = EntryOf(table.properties(), key); !text.empty()) {
    latest = ProgressProperty::Parse(key, text);
    progress.latest_commit = latest.commit_id;
  } else if (ParseInt64(EntryOf(table.properties(), kForgottenKey)) <=
             writer.start_sequence_number) {
    progress.latest_commit = "";
  }
  // The history is the better witness, since a rollback leaves properties as they are. Where it has
  // expired, some engines also drop the link to the parent, so only sequence numbers show the gap.
  int64_t oldest_seen = writer.start_sequence_number + 1;
  for (const Snapshot* snapshot = table.FindRef(writer.branch); snapshot != nullptr;
       snapshot = ParentOf(table, *snapshot)) {
    if (EntryOf(snapshot->summary, kWriterKey) == writer.id) {
      progress.visible_commit = EntryOf(snapshot->summary, kCommitKey);
      return progress;
    }
    oldest_seen = snapshot->sequence_number;
    if (oldest_seen <= writer.start_sequence_number) break;
  }
  if (oldest_seen <= writer.start_sequence_number + 1) {
    progress.visible_commit = "";
  } else if (latest.sequence_number < oldest_seen) {
    progress.visible_commit = progress.latest_commit;
  }
  return progress;
}

bool HistoryHolds(const TableMetadata& table, const std::string& branch,
                  const std::string& commit_id) {
  const Snapshot* snapshot = table.FindRef(branch);
  while (snapshot != nullptr && EntryOf(snapshot->summary, kCommitKey) != commit_id) {
    snapshot = ParentOf(table, *snapshot);
  }
  return snapshot != nullptr;
}

void RecordProgress(const TableMetadata& table, const IcebergWriterId& writer,
                    const std::string& commit_id, bool is_last, iceberg::Append& append) {
  append.summary[kWriterKey] = writer.id;
  append.summary[kCommitKey] = commit_id;
  append.change.branch = writer.branch;
  append.change.set_properties[kProgressPrefix + writer.id] =
      ProgressProperty{commit_id, table.last_sequence_number() + 1, is_last}.ToString();
  std::map<int64_t, std::string> ended;
  for (const auto& [key, text] : table.properties()) {
    if (!key.starts_with(kProgressPrefix) || key == kProgressPrefix + writer.id) continue;
    const ProgressProperty other = ProgressProperty::Parse(key, text);
    if (other.has_ended) ended[other.sequence_number] = key;
  }
  for (; ended.size() > kEndedWritersKept; ended.erase(ended.begin())) {
    append.change.removed_properties.push_back(ended.begin()->second);
    append.change.set_properties[kForgottenKey] = std::to_string(ended.begin()->first);
  }
}

}  // namespace moulin
