#pragma once

#include <vector>

#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// The table's schema, changed to have `columns`. Fields are matched by name and keep their ids,
// except that one new column in the place of one that is gone is a rename. A change that the
// table's files could not follow is the user's mistake.
TableSchema EvolveSchema(const TableMetadata& table, const Schema& columns);

// Gives the fields of `wanted` the ids that they have had in the table, or else new ones.
PartitionSpec EvolveSpec(const TableMetadata& table, PartitionSpec wanted);

}  // namespace moulin::iceberg
