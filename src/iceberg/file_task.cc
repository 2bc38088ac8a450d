#include "iceberg/file_task.h"

#include "base/error.h"
#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

void CheckFormat(const DataFile& file) {
  if (file.format == "PARQUET" || file.content_offset) return;
  throw UserError("'{}' is in {}, but Moulin reads only Parquet.", file.path, file.format);
}

std::string ScopeOf(const TableMetadata& table, const Partition& partition) {
  ByteWriter scope;
  scope.Int(partition.spec_id);
  const std::vector<Type> types = table.PartitionTypes(partition.spec_id);
  for (size_t i = 0; const Value& value : partition.values) {
    scope.Int(value.is_null()).Bytes(value.is_null() ? "" : BoundToBytes(types[i], value));
    ++i;
  }
  return scope.Finish();
}

}  // namespace

FileTask FileTask::Of(const TableMetadata& table, const ManifestEntry& data,
                      const std::vector<LiveFile>& deletes) {
  CheckFormat(data.file);
  FileTask task{data.file.partition.spec_id, data.sequence_number.value()};
  for (const LiveFile& entry : deletes) {
    const DataFile& file = entry->file;
    CheckFormat(file);
    const bool is_scoped =
        !file.equality_ids.empty() && !table.SpecById(file.partition.spec_id).IsUnpartitioned();
    task.deletes.push_back({file.path, entry->sequence_number.value(), file.equality_ids,
                            is_scoped ? ScopeOf(table, file.partition) : "",
                            file.content_offset.value_or(0), file.content_bytes.value_or(0)});
  }
  return task;
}

FileTask FileTask::ReadFrom(ByteReader& reader) {
  FileTask task{static_cast<int>(reader.Int())};
  if (!reader.AtEnd()) task.sequence_number = reader.Int();
  while (!reader.AtEnd()) {
    Deletes deletes{.path = std::string(reader.Bytes()),
                    .sequence_number = reader.Int(),
                    .scope = std::string(reader.Bytes()),
                    .offset = reader.Int(),
                    .length = reader.Int()};
    for (int64_t count = reader.Int(); count > 0; --count)
      deletes.equality_ids.push_back(static_cast<int>(reader.Int()));
    task.deletes.push_back(std::move(deletes));
  }
  return task;
}

void FileTask::WriteTo(ByteWriter& writer) const {
  writer.Int(spec_id).Int(sequence_number);
  for (const Deletes& each : deletes) {
    writer.Bytes(each.path).Int(each.sequence_number).Bytes(each.scope);
    writer.Int(each.offset).Int(each.length).Int(std::ssize(each.equality_ids));
    for (const int id : each.equality_ids) writer.Int(id);
  }
}

}  // namespace moulin::iceberg
