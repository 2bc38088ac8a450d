#pragma once

#include <functional>
#include <string>

#include "data/column.h"

namespace moulin {

struct CastOptions {
  bool null_on_failure = false;
  std::string time_zone = "UTC";
};

// Converts a column. It belongs to one task.
using Converter = std::function<Column(const Column&)>;

// CanCast(from, to) must hold.
Converter MakeConverter(const Type& from, const Type& to, const CastOptions& options);

// Whether the cast only widens a number, or leaves the column as it is.
bool CastIsTrivial(const Type& from, const Type& to);

}  // namespace moulin
