#pragma once

#include <string_view>

// Classes of Flink's keywords. Words are given in upper case.
namespace moulin::sql {

// It is an identifier only between backticks.
bool IsReserved(std::string_view word);
// It is reserved, but may name a function.
bool IsReservedFunctionName(std::string_view word);
// It calls a function without parentheses, as CURRENT_DATE does.
bool IsContextVariable(std::string_view word);

}  // namespace moulin::sql
