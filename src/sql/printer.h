#pragma once

#include <string>

#include "sql/query.h"

// Normalised SQL text, as DESCRIBE and SHOW CREATE print it. It parses back to the same tree.
namespace moulin::sql {

std::string ToSql(const Expression& expression);
std::string ToSql(const Query& query);
std::string ToSql(const TypeName& type);

}  // namespace moulin::sql
