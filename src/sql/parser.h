#pragma once

#include <string_view>
#include <vector>

#include "sql/statement.h"

// Reads Flink's dialect of SQL. A mistake is a user error with a span. Spans are byte offsets in
// the text that was given. No tree is deeper than kMaxDepth, so passes over it may recurse.
namespace moulin::sql {

inline constexpr int kMaxDepth = 400;

std::vector<Statement> ParseScript(std::string_view text);
QueryPtr ParseQuery(std::string_view text);
ExpressionPtr ParseExpression(std::string_view text);
TypeName ParseType(std::string_view text);

}  // namespace moulin::sql
