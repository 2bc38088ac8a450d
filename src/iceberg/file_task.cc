#include "iceberg/file_task.h"

#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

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

StoredFile ReadFile(ByteReader& reader) {
  StoredFile file;
  file.path = reader.Bytes();
  file.format = reader.Bytes();
  for (int64_t* number : {&file.rows, &file.offset, &file.bytes}) *number = reader.Int();
  return file;
}

void WriteFile(const StoredFile& file, ByteWriter& writer) {
  writer.Bytes(file.path).Bytes(file.format).Int(file.rows).Int(file.offset).Int(file.bytes);
}

}  // namespace

StoredFile StoredFile::Of(const DataFile& file) {
  return {file.path, file.format, file.rows, file.content_offset.value_or(0),
          file.content_bytes.value_or(file.bytes)};
}

FileTask FileTask::Of(const TableMetadata& table, const ManifestEntry& data,
                      const std::vector<LiveFile>& deletes) {
  FileTask task{StoredFile::Of(data.file), data.sequence_number.value()};
  const Partition& partition = data.file.partition;
  for (size_t i = 0; const PartitionSpec::Field& field : table.SpecById(partition.spec_id).fields) {
    const Value& value = partition.values[i++];
    const NestedField* source = table.FindFieldEver(field.source_id);
    if (field.transform == "identity" && source != nullptr && !value.is_null())
      task.constants[source->id] = BoundToBytes(source->type, value);
  }
  for (const LiveFile& entry : deletes) {
    const DataFile& file = entry->file;
    const bool is_scoped =
        !file.equality_ids.empty() && !table.SpecById(file.partition.spec_id).IsUnpartitioned();
    task.deletes.push_back({StoredFile::Of(file), entry->sequence_number.value(), file.equality_ids,
                            is_scoped ? ScopeOf(table, file.partition) : ""});
  }
  return task;
}

FileTask FileTask::ReadFrom(ByteReader& reader) {
  FileTask task{ReadFile(reader), reader.Int()};
  for (int64_t count = reader.Int(); count > 0; --count) {
    const auto id = static_cast<int>(reader.Int());
    task.constants[id] = reader.Bytes();
  }
  for (int64_t count = reader.Int(); count > 0; --count) {
    Deletes& deletes = task.deletes.emplace_back(ReadFile(reader));
    deletes.sequence_number = reader.Int();
    deletes.scope = reader.Bytes();
    for (int64_t ids = reader.Int(); ids > 0; --ids)
      deletes.equality_ids.push_back(static_cast<int>(reader.Int()));
  }
  return task;
}

void FileTask::WriteTo(ByteWriter& writer) const {
  WriteFile(file, writer);
  writer.Int(sequence_number).Int(std::ssize(constants));
  for (const auto& [id, value] : constants) writer.Int(id).Bytes(value);
  writer.Int(std::ssize(deletes));
  for (const Deletes& each : deletes) {
    WriteFile(each.file, writer);
    writer.Int(each.sequence_number).Bytes(each.scope).Int(std::ssize(each.equality_ids));
    for (const int id : each.equality_ids) writer.Int(id);
  }
}

}  // namespace moulin::iceberg
