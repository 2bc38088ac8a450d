#pragma once

#include "api/listener.h"
#include "planner/planning.h"
#include "sql/statement.h"

namespace moulin {

// A result that needs no job.
struct Answer {
  ResultHeader header;
  std::vector<Value::List> rows;
};

Answer TextAnswer(std::string text);
Answer Show(const sql::Show& show, const PlannerContext& context);
Answer Describe(const sql::Describe& describe, const PlannerContext& context);

}  // namespace moulin
