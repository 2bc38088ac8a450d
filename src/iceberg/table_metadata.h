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

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent_id;
  int64_t sequence_number = 0;
  std::string manifest_list;
  OptionMap summary;  // with "operation"
};

// One version of a table. Immutable. A new version keeps all that we don't understand of the old.
class TableMetadata {
 public:
  // `file` is where the text came from. A format version above 2 is refused.
  static TableMetadata Parse(std::string_view text, std::string file);
  static TableMetadata New(const std::string& uuid, const std::string& location,
                           const TableSchema& schema, const PartitionSpec& spec,
                           const OptionMap& properties, int64_t now_millis);
  std::string ToText() const;

  // Empty for a version that is yet to be committed.
  const std::string& file() const { return file_; }
  int format_version() const;
  const std::string& uuid() const { return uuid_; }
  const std::string& location() const { return location_; }
  int64_t last_sequence_number() const { return last_sequence_number_; }
  const OptionMap& properties() const { return properties_; }

  const TableSchema& schema() const { return SchemaById(current_schema_id_); }
  const TableSchema& SchemaById(int id) const;
  const PartitionSpec& spec() const { return SpecById(default_spec_id_); }
  const PartitionSpec& SpecById(int id) const;
  // As in the newest schema that has it. Null if none does.
  const NestedField* FindFieldEver(int id) const;

  // These give null if there is none.
  const Snapshot* FindSnapshot(std::optional<int64_t> id) const;
  const Snapshot* FindRef(std::string_view branch_or_tag) const;
  const Snapshot* FindCurrentAt(int64_t millis) const;
  bool IsTag(std::string_view name) const;

  // The earlier metadata files that this version lists.
  std::vector<std::string> PreviousFiles() const;
  std::string MetadataPath(std::string_view name) const;

  struct Change {
    OptionMap set_properties;
    std::vector<std::string> removed_properties;
    std::optional<Snapshot> snapshot;
    std::string branch{kMainBranch};  // which moves to `snapshot`
  };
  TableMetadata With(const Change& change, int64_t now_millis) const;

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
  std::map<std::string, int64_t, std::less<>> refs_;
};

}  // namespace moulin::iceberg
