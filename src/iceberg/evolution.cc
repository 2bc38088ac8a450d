#include "iceberg/evolution.h"

#include <algorithm>

#include "base/error.h"

namespace moulin::iceberg {
namespace {

bool Widens(const Type& from, const Type& to) {
  if (from.Is(TypeId::kDecimal) && to.Is(TypeId::kDecimal))
    return from.scale() == to.scale() && from.precision() <= to.precision();
  if (from.IsNested()) return from.id() == to.id();
  return from.SameValues(to) || (from.Is(TypeId::kInt) && to.Is(TypeId::kBigInt)) ||
         (from.Is(TypeId::kFloat) && to.Is(TypeId::kDouble));
}

class SchemaEvolution {
 public:
  explicit SchemaEvolution(const TableMetadata& table)
      : table_(table), last_id_(table.last_column_id()) {}

  std::vector<NestedField> Evolve(const std::vector<NestedField>& old, const Schema& wanted,
                                  const std::string& prefix) {
    std::vector<NestedField> fields;
    bool has_new = false;
    for (const Field& field : wanted) {
      const auto found = std::ranges::find(old, field.name, &NestedField::name);
      if (found != old.end()) {
        fields.push_back(Evolve(*found, field.type, prefix + field.name));
      } else if (field.type.nullable()) {
        fields.push_back(NumberFields({field}, last_id_)[0]);
        has_new = true;
      } else {
        throw UserError("'{}{}' can't be NOT NULL: the rows that the table has lack it.", prefix,
                        field.name);
      }
    }
    for (const NestedField& field : old) {
      if (FindField(wanted, field.name)) continue;
      CheckUnused(field, prefix + field.name);
      if (has_new) {
        throw UserError(
            "This drops '{}{}' with its values, and adds another field. If that is meant, and not "
            "a new name, do each in a statement of its own.",
            prefix, field.name);
      }
    }
    return fields;
  }

 private:
  NestedField Evolve(NestedField field, const Type& type, const std::string& name) {
    if (!Widens(field.type, type) || (field.type.nullable() && !type.nullable())) {
      throw UserError(
          "Can't change '{}' from {} to {}. Iceberg can drop NOT NULL, and widen INT to BIGINT, "
          "FLOAT to DOUBLE, and a DECIMAL's precision.",
          name, field.type, type);
    }
    if (type.Is(TypeId::kMap) && !type.key().SameValues(field.type.key()))
      throw UserError("Can't change the keys of the map '{}'.", name);
    field.children = Evolve(field.children, type.fields(), name + ".");
    field.type = type;
    return field;
  }

  // Readers need the column's type for as long as any spec or order names it.
  void CheckUnused(const NestedField& dropped, const std::string& name) const {
    VisitFields({dropped}, [&](const NestedField& field) {
      const bool partitions = std::ranges::any_of(table_.specs(), [&](const PartitionSpec& spec) {
        return std::ranges::count(spec.fields, field.id, &PartitionSpec::Field::source_id) > 0;
      });
      if (partitions || table_.EverSortsBy(field.id) ||
          std::ranges::count(table_.schema().identifier_ids, field.id) > 0) {
        throw UserError(
            "Can't drop '{}': the table is, or was, keyed, partitioned or sorted by it.", name);
      }
    });
  }

  const TableMetadata& table_;
  int last_id_;
};

}  // namespace

TableSchema EvolveSchema(const TableMetadata& table, const Schema& columns) {
  TableSchema schema = table.schema();
  for (size_t i = 0; columns.size() == schema.columns.size() && i < columns.size(); ++i) {
    if (!FindField(columns, schema.columns[i].name)) schema.columns[i].name = columns[i].name;
  }
  schema.columns =
      SchemaEvolution(table).Evolve(schema.columns, TableSchema::FromSql(columns).ToSql(), "");
  return schema;
}

PartitionSpec EvolveSpec(const TableMetadata& table, PartitionSpec wanted) {
  int last_id = table.last_partition_id();
  for (PartitionSpec::Field& field : wanted.fields) {
    field.id = 0;
    bool is_name_taken = false;
    for (const PartitionSpec& spec : table.specs()) {
      for (const PartitionSpec::Field& known : spec.fields) {
        is_name_taken |= known.name == field.name;
        if (known.source_id == field.source_id && known.transform == field.transform) field = known;
      }
    }
    if (field.id != 0) continue;
    field.id = ++last_id;
    // Other engines show all the specs' fields side by side.
    if (is_name_taken) field.name += fmt::format("_{}", field.id);
  }
  return wanted;
}

}  // namespace moulin::iceberg
