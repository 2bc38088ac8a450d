#pragma once

// The tables that describe a table, with the columns that the Java library gives them.

#include <functional>
#include <string_view>

#include "base/storage.h"
#include "iceberg/table_metadata.h"

namespace moulin::iceberg {

// `name` is "snapshots", "history", "files", "manifests", "partitions" or "refs".
Schema MetadataColumns(std::string_view name, const TableMetadata& table);

// The tables about files describe `snapshot`, which may be null.
void ListMetadataRows(std::string_view name, Storage& storage, const TableMetadata& table,
                      const Snapshot* snapshot, const std::function<void(const Value::List&)>& add);

}  // namespace moulin::iceberg
