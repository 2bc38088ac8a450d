#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "iceberg/partition_spec.h"
#include "iceberg/schema.h"

namespace moulin::iceberg {

inline constexpr std::string_view kMainBranch = "main";
// A tag so named is where a reader stands, which has all later snapshots still to read.
inline constexpr std::string_view kReaderTagPrefix = "moulin-reader-";

struct Snapshot {
  // An entry of the summary. Empty if there is none.
  std::string_view Find(std::string_view key) const;

  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_millis = 0;
  std::string manifest_list;
  OptionMap summary;  // with "operation"
  // The row ids that a new snapshot takes, from format version 3 on.
  std::optional<int64_t> first_row_id;
  int64_t added_rows = 0;
};

struct SnapshotRef {
  int64_t snapshot_id = 0;
  bool is_tag = false;
  std::optional<int64_t> min_snapshots_to_keep;
  std::optional<int64_t> max_snapshot_age_millis;
  std::optional<int64_t> max_ref_age_millis;
};

// It lives as long as its snapshot does.
struct StatisticsFile {
  int64_t snapshot_id = 0;
  std::string path;
  int64_t bytes = 0;
  int64_t footer_bytes = 0;
  // A snapshot can have one of each kind.
  bool is_of_partitions = false;
};

// What one commit does to a table.
struct TableChange {
  OptionMap set_properties;
  std::vector<std::string> removed_properties;
  std::optional<Snapshot> snapshot;
  // `branch` moves to `snapshot`, or else to this.
  std::optional<int64_t> head_id;
  std::string branch{kMainBranch};
  // Whether `branch` is a tag instead.
  bool is_tag = false;
  std::vector<std::string> removed_refs;
  std::vector<int64_t> removed_snapshots;
  // These become the current ones. Their own ids are ignored.
  std::optional<TableSchema> schema;
  std::optional<PartitionSpec> spec;
  bool adds_spec_without_fields = false;
  std::optional<StatisticsFile> statistics;
  std::vector<int64_t> removed_statistics;  // by snapshot
  std::optional<int> format_version;
};

// One version of a table. Immutable. A new version keeps all that we don't understand of the old.
class TableMetadata {
 public:
  // `file` is where it came from. A format version above 3 is refused.
  static TableMetadata Parse(std::string_view text, const std::string& file);
  static TableMetadata FromJson(nlohmann::json document, const std::string& file);
  // `properties` may hold "format-version".
  static TableMetadata New(const std::string& uuid, const std::string& location,
                           const TableSchema& schema, const PartitionSpec& spec,
                           OptionMap properties, int64_t now_millis);
  std::string ToText() const;

  // Empty for a version that is yet to be committed.
  const std::string& file() const { return file_; }
  int format_version() const;
  const std::string& uuid() const { return uuid_; }
  const std::string& location() const { return location_; }
  int64_t last_sequence_number() const { return last_sequence_number_; }
  int64_t next_row_id() const;
  int last_column_id() const;
  int last_partition_id() const;
  const OptionMap& properties() const { return properties_; }
  // `options`, and the properties that they don't override.
  OptionMap PropertiesUnder(OptionMap options) const;
  const std::vector<TableSchema>& schemas() const { return schemas_; }
  const std::vector<PartitionSpec>& specs() const { return specs_; }
  const std::map<int64_t, Snapshot>& snapshots() const { return snapshots_; }
  const std::map<std::string, SnapshotRef, std::less<>>& refs() const { return refs_; }
  const std::vector<StatisticsFile>& statistics() const { return statistics_; }

  const TableSchema& schema() const { return SchemaById(current_schema_id_); }
  const TableSchema& SchemaById(int id) const;
  const PartitionSpec& spec() const { return SpecById(default_spec_id_); }
  const PartitionSpec& SpecById(int id) const;
  Type TypeOf(const PartitionSpec::Field& field) const;
  std::vector<Type> PartitionTypes(int spec_id) const;
  // Its id, or PartitionSpec::kNone.
  int SpecWithoutFields() const;
  // Each field's name and value, as people read them.
  std::vector<std::pair<std::string, std::string>> Describe(const Partition& partition) const;
  bool EverSortsBy(int field_id) const;
  // As in the newest schema that has it. Null if none does.
  const NestedField* FindFieldEver(int id) const;

  // These give null if there is none.
  const Snapshot* FindSnapshot(std::optional<int64_t> id) const;
  const Snapshot* FindRef(std::string_view branch_or_tag) const;
  const Snapshot* FindCurrentAt(int64_t millis) const;
  const Snapshot* ParentOf(const Snapshot& snapshot) const;
  // The parent of the branch's next snapshot. A new branch starts from the main one.
  const Snapshot* BaseOf(std::string_view branch) const;

  // From the head back, as far as it is kept.
  std::vector<const Snapshot*> History(std::string_view branch) const;
  std::vector<const Snapshot*> History(const Snapshot* head) const;
  // When which snapshot became the current one, oldest first.
  std::vector<std::pair<int64_t, int64_t>> SnapshotLog() const;
  bool IsTag(std::string_view name) const;

  // The earlier metadata files that this version lists.
  std::vector<std::string> PreviousFiles() const;
  std::string MetadataPath(std::string_view name) const;

  // The change as the REST protocol's updates, and what they require of the table.
  nlohmann::json UpdatesFor(const TableChange& change) const;
  nlohmann::json RequirementsFor(const TableChange& change) const;
  TableMetadata With(const TableChange& change, int64_t now_millis) const;

 private:
  TableMetadata(nlohmann::json document, std::string file);

  std::shared_ptr<const nlohmann::json> document_;
  std::string file_;
  std::string uuid_;
  std::string location_;
  int64_t last_sequence_number_ = 0;
  OptionMap properties_;
  std::vector<TableSchema> schemas_;
  std::vector<PartitionSpec> specs_;
  int current_schema_id_ = 0;
  int default_spec_id_ = 0;
  std::map<int64_t, Snapshot> snapshots_;
  std::map<std::string, SnapshotRef, std::less<>> refs_;
  std::vector<StatisticsFile> statistics_;
};

}  // namespace moulin::iceberg
