#include "iceberg/metadata_tables.h"

#include <algorithm>

#include "iceberg/manifest.h"
#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

using Row = Value::List;
using AddRow = std::function<void(const Row&)>;

constexpr int64_t kMicrosPerMilli = 1000;

Value OrNull(std::optional<int64_t> number) { return number ? Value(*number) : Value(); }
Value OrNull(const std::string& text) { return text.empty() ? Value() : Value(text); }
Value OrNull(Row items) { return items.empty() ? Value() : Value(std::move(items)); }

template <typename Map>
Value MapOf(const Map& map) {
  Row entries;
  for (const auto& [key, value] : map) entries.emplace_back(Row{Value(key), Value(value)});
  return OrNull(entries);
}

// The fields of all the table's specs, side by side.
class PartitionColumn {
 public:
  explicit PartitionColumn(const TableMetadata& table) : table_(table) {
    for (const PartitionSpec& spec : table.specs()) {
      for (const PartitionSpec::Field& field : spec.fields) {
        const bool is_known =
            Transform::Parse(field.transform) && table.FindFieldEver(field.source_id) != nullptr;
        if (is_known && field.transform != "void")
          fields_[field.id] = {field.name, table.TypeOf(field)};
      }
    }
  }

  bool exists() const { return !fields_.empty(); }

  Field ToField() const {
    Schema fields;
    for (const auto& [id, field] : fields_) fields.push_back({field.name, field.type.Nullable()});
    return {"partition", Type::Row(fields)};
  }

  Row ValuesOf(const Partition& partition) const {
    const auto& own = table_.SpecById(partition.spec_id).fields;
    Row values;
    for (const auto& [id, field] : fields_) {
      const auto found = std::ranges::find(own, id, &PartitionSpec::Field::id);
      values.push_back(found == own.end()
                           ? Value()
                           : InOwnUnit(field.type, partition.values[found - own.begin()]));
    }
    return values;
  }

 private:
  const TableMetadata& table_;
  std::map<int, Field> fields_;
};

struct Listing {
  std::vector<ManifestFile> Manifests() const {
    return snapshot != nullptr ? ReadManifestList(storage, *snapshot) : std::vector<ManifestFile>();
  }
  void VisitFiles(const VisitEntry& visit) const {
    for (const ManifestFile& manifest : Manifests())
      ReadLiveEntries(storage, table, manifest, visit);
  }

  Storage& storage;
  const TableMetadata& table;
  const Snapshot* snapshot;
  const AddRow& add;
};

void ListSnapshots(const Listing& listing) {
  std::vector<const Snapshot*> snapshots;
  for (const auto& [id, snapshot] : listing.table.snapshots()) snapshots.push_back(&snapshot);
  std::ranges::sort(snapshots, {}, [](const Snapshot* each) {
    return std::pair(each->sequence_number, each->timestamp_millis);
  });
  for (const Snapshot* each : snapshots) {
    OptionMap summary = each->summary;
    summary.erase("operation");
    listing.add({Value(each->timestamp_millis * kMicrosPerMilli), Value(each->id),
                 OrNull(each->parent_id), OrNull(std::string(each->Find("operation"))),
                 OrNull(each->manifest_list), MapOf(summary)});
  }
}

void ListHistory(const Listing& listing) {
  const std::vector<const Snapshot*> current = listing.table.History(kMainBranch);
  for (const auto& [millis, id] : listing.table.SnapshotLog()) {
    const Snapshot* snapshot = listing.table.FindSnapshot(id);
    listing.add({Value(millis * kMicrosPerMilli), Value(id),
                 snapshot != nullptr ? OrNull(snapshot->parent_id) : Value(),
                 Value(std::ranges::count(current, snapshot) > 0)});
  }
}

void ListRefs(const Listing& listing) {
  for (const auto& [name, ref] : listing.table.refs()) {
    listing.add({Value(name), Value(ref.is_tag ? "TAG" : "BRANCH"), Value(ref.snapshot_id),
                 OrNull(ref.max_ref_age_millis), OrNull(ref.min_snapshots_to_keep),
                 OrNull(ref.max_snapshot_age_millis)});
  }
}

void ListFiles(const Listing& listing) {
  const PartitionColumn partition(listing.table);
  listing.VisitFiles([&](const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    Row row = {Value(static_cast<int>(file.content)), Value(file.path), Value(file.format),
               Value(file.partition.spec_id)};
    if (partition.exists()) row.emplace_back(partition.ValuesOf(file.partition));
    row.insert(
        row.end(),
        {Value(file.rows), Value(file.bytes), MapOf(file.column_sizes), MapOf(file.value_counts),
         MapOf(file.null_counts), MapOf(file.nan_counts), MapOf(file.lower_bounds),
         MapOf(file.upper_bounds), Value(), OrNull(file.split_offsets),
         OrNull(Row(file.equality_ids.begin(), file.equality_ids.end())),
         OrNull(file.sort_order_id), OrNull(file.first_row_id), OrNull(file.referenced_data_file),
         OrNull(file.content_offset), OrNull(file.content_bytes)});
    listing.add(row);
  });
}

Value DescribeSummaries(const TableMetadata& table, const ManifestFile& manifest) {
  if (!manifest.partitions) return {};
  const std::vector<PartitionSpec::Field>& fields = table.SpecById(manifest.spec_id).fields;
  Row summaries;
  for (size_t i = 0; i < std::min(fields.size(), manifest.partitions->size()); ++i) {
    const ManifestFile::FieldSummary& summary = (*manifest.partitions)[i];
    const auto text_of = [&](const std::optional<std::string>& bound) {
      if (!bound) return Value();
      const Value value = BoundFromBytes(table.TypeOf(fields[i]), *bound);
      return Value(DescribePartitionValue(fields[i].ParseTransform(),
                                          table.FindFieldEver(fields[i].source_id)->type, value));
    };
    summaries.emplace_back(Row{Value(summary.contains_null),
                               summary.contains_nan ? Value(*summary.contains_nan) : Value(),
                               text_of(summary.lower_bound), text_of(summary.upper_bound)});
  }
  return Value(summaries);
}

void ListManifests(const Listing& listing) {
  for (const ManifestFile& manifest : listing.Manifests()) {
    Row row = {Value(manifest.holds_deletes ? 1 : 0), Value(manifest.path), Value(manifest.length),
               Value(manifest.spec_id), Value(manifest.added_snapshot_id)};
    for (const bool of_deletes : {false, true}) {
      for (const auto& counts : {manifest.added, manifest.existing, manifest.deleted})
        row.emplace_back(of_deletes == manifest.holds_deletes ? counts.files : 0);
    }
    row.push_back(DescribeSummaries(listing.table, manifest));
    listing.add(row);
  }
}

void ListPartitions(const Listing& listing) {
  struct Totals {
    int spec_id = 0;
    int64_t data_bytes = 0;
    std::array<ManifestFile::Counts, 3> by_content;
    const Snapshot* latest = nullptr;
  };
  const PartitionColumn partition(listing.table);
  // Partitions of two specs are one if they have the same values.
  std::map<Partition, Totals> partitions;
  listing.VisitFiles([&](const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    Totals& totals = partitions[{.values = partition.ValuesOf(file.partition)}];
    const Snapshot* added_by = listing.table.FindSnapshot(entry.snapshot_id);
    const bool is_latest =
        added_by != nullptr &&
        (totals.latest == nullptr || added_by->timestamp_millis > totals.latest->timestamp_millis);
    if (is_latest) totals.latest = added_by;
    if (is_latest || totals.latest == nullptr) totals.spec_id = file.partition.spec_id;
    if (file.content == Content::kData) totals.data_bytes += file.bytes;
    ManifestFile::Counts& counts = totals.by_content[static_cast<size_t>(file.content)];
    counts = {counts.files + 1, counts.rows + file.rows};
  });
  for (const auto& [key, totals] : partitions) {
    Row row = partition.exists() ? Row{Value(key.values), Value(totals.spec_id)} : Row();
    const auto& [data, positions, keys] = totals.by_content;
    for (const int64_t count : {data.rows, data.files, totals.data_bytes, positions.rows,
                                positions.files, keys.rows, keys.files}) {
      row.emplace_back(count);
    }
    const Snapshot* latest = totals.latest;
    row.push_back(latest != nullptr ? Value(latest->timestamp_millis * kMicrosPerMilli) : Value());
    row.push_back(latest != nullptr ? Value(latest->id) : Value());
    listing.add(row);
  }
}

struct MetadataTable {
  void (*list)(const Listing&);
  // Without those of the partition.
  const char* columns;
};

const MetadataTable& Find(std::string_view name) {
  static const std::map<std::string_view, MetadataTable> kTables = {
      {"snapshots",
       {ListSnapshots,
        "committed_at TIMESTAMP_LTZ(6), snapshot_id BIGINT, parent_id BIGINT, operation STRING, "
        "manifest_list STRING, summary MAP<STRING, STRING>"}},
      {"history",
       {ListHistory,
        "made_current_at TIMESTAMP_LTZ(6), snapshot_id BIGINT, parent_id BIGINT, "
        "is_current_ancestor BOOLEAN"}},
      {"refs",
       {ListRefs,
        "name STRING, type STRING, snapshot_id BIGINT, max_reference_age_in_ms BIGINT, "
        "min_snapshots_to_keep INT, max_snapshot_age_in_ms BIGINT"}},
      {"files",
       {ListFiles,
        "content INT, file_path STRING, file_format STRING, spec_id INT, record_count BIGINT, "
        "file_size_in_bytes BIGINT, column_sizes MAP<INT, BIGINT>, value_counts MAP<INT, BIGINT>, "
        "null_value_counts MAP<INT, BIGINT>, nan_value_counts MAP<INT, BIGINT>, "
        "lower_bounds MAP<INT, BYTES>, upper_bounds MAP<INT, BYTES>, key_metadata BYTES, "
        "split_offsets ARRAY<BIGINT>, equality_ids ARRAY<INT>, sort_order_id INT, "
        "first_row_id BIGINT, referenced_data_file STRING, content_offset BIGINT, "
        "content_size_in_bytes BIGINT"}},
      {"manifests",
       {ListManifests,
        "content INT, path STRING, length BIGINT, partition_spec_id INT, added_snapshot_id BIGINT, "
        "added_data_files_count INT, existing_data_files_count INT, deleted_data_files_count INT, "
        "added_delete_files_count INT, existing_delete_files_count INT, "
        "deleted_delete_files_count INT, partition_summaries ARRAY<ROW<contains_null BOOLEAN, "
        "contains_nan BOOLEAN, lower_bound STRING, upper_bound STRING>>"}},
      {"partitions",
       {ListPartitions,
        "record_count BIGINT, file_count INT, total_data_file_size_in_bytes BIGINT, "
        "position_delete_record_count BIGINT, position_delete_file_count INT, "
        "equality_delete_record_count BIGINT, equality_delete_file_count INT, "
        "last_updated_at TIMESTAMP_LTZ(6), last_updated_snapshot_id BIGINT"}}};
  return kTables.at(name);
}

}  // namespace

Schema MetadataColumns(std::string_view name, const TableMetadata& table) {
  Schema columns = Type::Parse(fmt::format("ROW<{}>", Find(name).columns)).fields();
  const PartitionColumn partition(table);
  if (partition.exists() && name == "files")
    columns.insert(columns.begin() + FindField(columns, "record_count").value(),
                   partition.ToField());
  if (partition.exists() && name == "partitions")
    columns.insert(columns.begin(), {partition.ToField(), {"spec_id", Type::Int()}});
  return columns;
}

void ListMetadataRows(std::string_view name, Storage& storage, const TableMetadata& table,
                      const Snapshot* snapshot, const AddRow& add) {
  Find(name).list({storage, table, snapshot, add});
}

}  // namespace moulin::iceberg
