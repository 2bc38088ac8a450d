#include "iceberg/partition_spec.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace moulin::iceberg {
namespace {

using enum Transform::Kind;

bool IsPeriod(Transform transform) { return transform.kind >= kYear && transform.kind <= kHour; }

std::string NameFor(const NestedField& source, Transform transform) {
  if (transform.kind == kIdentity) return source.name;
  if (transform.kind == kTruncate) return source.name + "_trunc";
  return fmt::format("{}_{}", source.name, transform.kind == kVoid ? "null" : transform.name());
}

}  // namespace

Transform PartitionSpec::Field::ParseTransform() const {
  if (const std::optional<Transform> parsed = Transform::Parse(transform)) return *parsed;
  throw UserError("The partition field '{}' has the unknown transform '{}'.", name, transform);
}

PartitionSpec PartitionSpec::FromJson(int id, const nlohmann::json& fields) {
  PartitionSpec spec{.id = id};
  for (const nlohmann::json& field : fields) {
    const int default_id = kFirstFieldId + static_cast<int>(spec.fields.size());
    spec.fields.push_back({field.at("source-id"), field.value("field-id", default_id),
                           field.at("name"), field.at("transform")});
  }
  return spec;
}

nlohmann::json PartitionSpec::FieldsToJson() const {
  nlohmann::json json = nlohmann::json::array();
  for (const Field& field : fields) {
    json.push_back({{"source-id", field.source_id},
                    {"field-id", field.id},
                    {"name", field.name},
                    {"transform", field.transform}});
  }
  return json;
}

bool PartitionSpec::IsUnpartitioned() const {
  return std::ranges::all_of(fields, [](const Field& field) { return field.transform == "void"; });
}

void PartitionSpec::Add(const TableSchema& schema, const NestedField& source, Transform transform) {
  if (!transform.AppliesTo(source.type)) {
    throw UserError("Can't partition by the {} of '{}', which is of type {}.", transform.name(),
                    source.name, source.type.Nullable());
  }
  const std::string name = NameFor(source, transform);
  for (const Field& other : fields) {
    const bool is_second_period = IsPeriod(transform) && IsPeriod(other.ParseTransform());
    if (other.name == name || (other.source_id == source.id && is_second_period)) {
      throw UserError("The partition fields '{}' and '{}' are redundant. Keep one.", other.name,
                      name);
    }
  }
  if (transform.kind != kIdentity && schema.FindColumn(name) != nullptr) {
    throw UserError("The partition field '{}' would have a column's name. Rename the column.",
                    name);
  }
  fields.push_back(
      {source.id, kFirstFieldId + static_cast<int>(fields.size()), name, transform.ToString()});
}

bool Partition::operator<(const Partition& other) const {
  if (spec_id != other.spec_id) return spec_id < other.spec_id;
  return std::ranges::lexicographical_compare(
      values, other.values, [](const Value& left, const Value& right) {
        return !(left == right) && !right.is_null() && (left.is_null() || left.IsBefore(right));
      });
}

}  // namespace moulin::iceberg
