#pragma once

#include <vector>

#include "expr/evaluator.h"

namespace moulin {

// As DisplayText, for whole rows: "(1, NULL, a)".
inline Column DisplayRows(const Batch& batch, const std::vector<Type>& types,
                          const EvalContext& context) {
  Schema fields;
  for (const Type& type : types) fields.push_back({"", type});
  return DisplayText(Column::Struct(batch.rows, Pick(batch.columns, Sequence(types.size()))),
                     Type::Row(fields), context);
}

}  // namespace moulin
