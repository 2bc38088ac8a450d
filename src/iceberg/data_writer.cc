#include "iceberg/data_writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/metastore.h"
#include "iceberg/single_value.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

ParquetSettings SettingsOf(const OptionMap& properties) {
  if (!EqualsIgnoreCase(kFileFormat.Get(properties), "parquet")) {
    throw UserError("The table asks for {} files, but Moulin writes only Parquet. Set '{}'.",
                    kFileFormat.Get(properties), kFileFormat.aliases[0]);
  }
  ParquetSettings settings{.codec = kCompressionCodec.Get(properties),
                           .row_group_bytes = std::min(kRowGroupSize.Get(properties).bytes,
                                                       kTargetFileSize.Get(properties).bytes),
                           .page_bytes = kPageSize.Get(properties).bytes,
                           .time_in_micros = true};
  if (const std::optional<int64_t> level = kCompressionLevel.Find(properties)) {
    const int highest = settings.codec == "zstd" ? 22 : settings.codec == "gzip" ? 9 : 11;
    const int lowest = settings.codec == "zstd" ? -100 : 1;
    if (*level < lowest || *level > highest) {
      throw UserError("The compression level is {}, but for {} must be from {} to {}.", *level,
                      settings.codec, lowest, highest);
    }
    settings.compression_level = static_cast<int>(*level);
  }
  return settings;
}

// Leaves the way to the field in `path`.
const ParquetField* FindPath(const ParquetFields& fields, int id, std::vector<int>& path) {
  for (int index = 0; const ParquetField& field : fields) {
    path.push_back(index++);
    if (field.id == id) return &field;
    if (field.type.Is(TypeId::kRow)) {
      if (const ParquetField* inner = FindPath(field.children, id, path)) return inner;
    }
    path.pop_back();
  }
  return nullptr;
}

size_t BoundLengthOf(std::string_view mode) {
  constexpr std::string_view kTruncate = "truncate(";
  if (mode == "none" || mode == "counts") return 0;
  if (mode == "full") return SIZE_MAX;
  if (mode.starts_with(kTruncate) && mode.ends_with(')')) {
    const auto length =
        ParseInt64(mode.substr(kTruncate.size(), mode.size() - kTruncate.size() - 1));
    if (length > 0) return *length;
  }
  throw UserError("The metrics mode '{}' must be none, counts, truncate(N) or full.", mode);
}

}  // namespace

DataWriter::DataWriter(const Environment& environment, const TableMetadata& table,
                       ParquetFields fields, const OptionMap& properties, int64_t buffer_bytes)
    : storage_(environment.storage),
      fields_(std::move(fields)),
      settings_(SettingsOf(properties)),
      spec_id_(table.spec().id),
      folder_(kDataPath.Find(properties).value_or(JoinPath(table.location(), "data"))),
      name_prefix_(environment.make_random().Uuid()),
      fanout_(environment.memory,
              {.file_bytes = kTargetFileSize.Get(properties).bytes, .buffer_bytes = buffer_bytes},
              [this](const Value::List& keys) { return Open(keys); }) {
  for (const PartitionSpec::Field& field : table.spec().fields) {
    PartitionColumn& column = partition_columns_.emplace_back(field.name, field.ParseTransform());
    const ParquetField* source = FindPath(fields_, field.source_id, column.source_path);
    if (source == nullptr) column.transform.kind = Transform::Kind::kVoid;
    column.source_type = source != nullptr ? source->type : Type::Int();
    if (!column.transform.AppliesTo(column.source_type)) {
      throw UserError("The partition field '{}' does not suit its column's type.", field.name);
    }
  }
  PlanMetrics(fields_, "", properties);
}

DataWriter::~DataWriter() {
  for (const DataFile& file : files_) storage_.Discard(file.path);
}

void DataWriter::PlanMetrics(const ParquetFields& fields, const std::string& prefix,
                             const OptionMap& properties) {
  for (const ParquetField& field : fields) {
    const std::string name = prefix + field.name;
    if (field.type.Is(TypeId::kRow)) PlanMetrics(field.children, name + ".", properties);
    if (field.type.IsNested()) continue;
    const std::string mode = ToLower(
        Trim(kColumnMetrics.Find(properties, name).value_or(kDefaultMetrics.Get(properties))));
    const size_t length = BoundLengthOf(mode);
    metrics_[field.id] = {field.type, mode != "none",
                          field.is_uuid && length > 0 ? SIZE_MAX : length};
  }
}

void DataWriter::Write(const Batch& batch) {
  std::vector<Column> keys;
  for (const PartitionColumn& column : partition_columns_) {
    const std::vector<int>& path = column.source_path;
    Column source =
        path.empty() ? Column::Nulls(column.source_type, batch.rows) : batch.columns[path[0]];
    for (size_t depth = 1; depth < path.size(); ++depth) source = source.Field(path[depth]);
    keys.push_back(column.transform.Apply(column.source_type, source));
  }
  fanout_.Write(batch, keys);
}

std::vector<DataFile> DataWriter::Finish() {
  fanout_.CloseFiles();
  return std::exchange(files_, {});
}

std::unique_ptr<FileWriter> DataWriter::Open(const Value::List& keys) {
  DataFile file{.path = folder_};
  for (const PartitionColumn& column : partition_columns_) {
    const Type type = column.transform.ResultType(column.source_type);
    const Value& value =
        file.partition.emplace_back(InStoredUnit(type, keys[file.partition.size()]));
    const std::string text = column.transform.Describe(column.source_type, value);
    file.path = JoinPath(file.path, EscapePathPart(column.name) + "=" + EscapePathPart(text));
  }
  file.path = JoinPath(file.path, fmt::format("{}-{:05}.parquet", name_prefix_, file_count_++));
  files_.push_back(std::move(file));
  return CreateParquet(storage_.Create(files_.back().path), fields_, settings_,
                       [this, index = files_.size() - 1](const ParquetSummary& summary) {
                         Describe(files_[index], summary);
                       });
}

void DataWriter::Describe(DataFile& file, const ParquetSummary& summary) const {
  file.rows = summary.rows;
  file.bytes = summary.file_bytes;
  for (const int64_t offset : summary.row_group_offsets) file.split_offsets.emplace_back(offset);
  for (const auto& [id, column] : summary.columns) {
    file.column_sizes[id] = Value(column.stored_bytes);
    const auto planned = metrics_.find(id);
    if (planned == metrics_.end() || !planned->second.has_counts) continue;
    const auto& [type, has_counts, bound_length] = planned->second;
    file.value_counts[id] = Value(column.value_count);
    file.null_counts[id] = Value(column.null_count);
    if (type.IsFloating()) file.nan_counts[id] = Value(column.nan_count);
    if (bound_length == 0 || column.lowest.is_null()) continue;
    const bool is_bytes = type.layout() == Layout::kBytes;
    const Value lower =
        is_bytes ? ShortenLowerBound(type, column.lowest, bound_length) : column.lowest;
    const Value upper =
        is_bytes ? ShortenUpperBound(type, column.highest, bound_length) : column.highest;
    file.lower_bounds[id] = Value(BoundToBytes(type, lower));
    if (!upper.is_null()) file.upper_bounds[id] = Value(BoundToBytes(type, upper));
  }
}

}  // namespace moulin::iceberg
