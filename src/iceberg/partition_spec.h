#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "iceberg/schema.h"
#include "iceberg/transform.h"

namespace moulin::iceberg {

struct PartitionSpec {
  struct Field {
    // An unknown one does not stop reading, so it is refused only here.
    Transform ParseTransform() const;

    int source_id = 0;
    int id = 0;
    std::string name;
    std::string transform;
  };

  static constexpr int kFirstFieldId = 1000;

  static PartitionSpec FromJson(int id, const nlohmann::json& fields);
  nlohmann::json FieldsToJson() const;

  // Names and numbers a new field. One that can't be is the user's mistake.
  void Add(const TableSchema& schema, const NestedField& source, Transform transform);

  int id = 0;
  std::vector<Field> fields;
};

}  // namespace moulin::iceberg
