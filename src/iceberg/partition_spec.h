#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "data/partition_transform.h"
#include "data/value.h"
#include "iceberg/schema.h"

namespace moulin::iceberg {

struct PartitionSpec {
  struct Field {
    // An unknown one does not stop reading, so it is refused only here.
    Transform ParseTransform() const;

    int source_id = 0;
    int id = 0;
    std::string name;
    std::string transform;

    bool operator==(const Field&) const = default;
  };

  static constexpr int kFirstFieldId = 1000;

  // Stands for a spec without fields, which the table may not have yet.
  static constexpr int kNone = -1;

  static PartitionSpec FromJson(int id, const nlohmann::json& fields);
  nlohmann::json FieldsToJson() const;

  bool IsUnpartitioned() const;

  // Names and numbers a new field. One that can't be is the user's mistake.
  void Add(const TableSchema& schema, const NestedField& source, Transform transform);

  int id = 0;
  std::vector<Field> fields;
};

struct Partition {
  bool operator<(const Partition& other) const;

  int spec_id = PartitionSpec::kNone;
  Value::List values;
};

}  // namespace moulin::iceberg
