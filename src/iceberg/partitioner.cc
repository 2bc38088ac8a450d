#include "iceberg/partitioner.h"

#include <algorithm>

#include "data/decimal_bytes.h"
#include "iceberg/single_value.h"

namespace moulin::iceberg {
namespace {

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

}  // namespace

Partitioner::Partitioner(const TableMetadata& table, const ParquetFields& fields)
    : spec_id_(table.spec().id) {
  for (const PartitionSpec::Field& given : table.spec().fields) {
    Field& field = fields_.emplace_back(given.name, given.ParseTransform());
    const ParquetField* source = FindPath(fields, given.source_id, field.source_path);
    if (source == nullptr) field.transform.kind = Transform::Kind::kVoid;
    field.source_type = source != nullptr ? source->type : Type::Int();
    if (!field.transform.AppliesTo(field.source_type)) {
      throw UserError("The partition field '{}' does not suit its column's type.", field.name);
    }
  }
}

bool Partitioner::FollowsFrom(const std::vector<int>& columns) const {
  return std::ranges::all_of(fields_, [&](const Field& field) {
    return !field.source_path.empty() && std::ranges::count(columns, field.source_path[0]) > 0;
  });
}

std::vector<Column> Partitioner::Keys(const Batch& batch) const {
  std::vector<Column> keys;
  for (const Field& field : fields_) {
    const std::vector<int>& path = field.source_path;
    Column source =
        path.empty() ? Column::Nulls(field.source_type, batch.rows) : batch.columns[path[0]];
    for (size_t depth = 1; depth < path.size(); ++depth) source = source.Field(path[depth]);
    keys.push_back(field.transform.Apply(field.source_type, source));
  }
  return keys;
}

Partition Partitioner::PartitionOf(const Value::List& keys) const {
  Partition partition{spec_id_};
  for (const Field& field : fields_) {
    const Type type = field.transform.ResultType(field.source_type);
    const Value& value =
        partition.values.emplace_back(InStoredUnit(type, keys[partition.values.size()]));
    if (type.Is(TypeId::kDecimal) && !value.is_null() &&
        std::ssize(DecimalToBytes(value.decimal())) > DecimalBytesFor(type.precision())) {
      throw DataError("The value {} of the partition field '{}' does not fit its type, {}.",
                      DescribePartitionValue(field.transform, field.source_type, value), field.name,
                      type);
    }
  }
  return partition;
}

}  // namespace moulin::iceberg
