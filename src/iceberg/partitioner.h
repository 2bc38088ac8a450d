#pragma once

#include <string>
#include <vector>

#include "data/batch.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// Finds the partitions of rows, in the table's current spec.
class Partitioner {
 public:
  // `fields` are the batches' columns. A spec that doesn't suit them is the user's mistake.
  Partitioner(const TableMetadata& table, const ParquetFields& fields);

  // Whether rows that agree in these columns are in one partition.
  bool FollowsFrom(const std::vector<int>& columns) const;
  // One column for each field of the spec.
  std::vector<Column> Keys(const Batch& batch) const;
  // `keys` is one row of those. One that Iceberg can't store is a data error.
  Partition PartitionOf(const Value::List& keys) const;

 private:
  struct Field {
    std::string name;
    Transform transform;
    Type source_type;
    // The column, then the fields within it. Empty if the rows lack the source.
    std::vector<int> source_path;
  };

  int spec_id_;
  std::vector<Field> fields_;
};

}  // namespace moulin::iceberg
