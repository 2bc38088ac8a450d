#pragma once

#include <memory>
#include <string>
#include <vector>

#include "iceberg/metastore.h"
#include "table/catalog.h"

namespace moulin {

// Their names and parameters follow those that Iceberg gives Spark.
std::vector<Procedure> IcebergProcedures(const Environment& environment, const std::string& catalog,
                                         const std::shared_ptr<iceberg::Metastore>& metastore);

}  // namespace moulin
