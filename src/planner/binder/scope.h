#pragma once

#include <string>
#include <vector>

#include "planner/logical_plan.h"
#include "sql/expression.h"

namespace moulin {

struct ScopeColumn {
  std::vector<std::string> table;  // its alias, or else its whole name
  std::string name;
  ExprPtr value;
  // A join's USING column is reached only through its table's name.
  bool qualified_only = false;
};

// The columns that an expression can name.
struct Scope {
  std::vector<ScopeColumn> columns;
  const Scope* outer = nullptr;

  // A column, and then any fields, from the nearest scope that has it.
  ExprPtr Resolve(const sql::Path& path) const;
  // What `*` or `qualifier.*` stands for.
  std::vector<ScopeColumn> Expand(const sql::Path& qualifier, Span span) const;
};

// A relation with its columns' names, as FROM items and whole queries both are.
struct Relation {
  RelPtr rel;
  std::vector<ScopeColumn> columns;

  ExprList Values() const;
  // A name that is repeated gets a number, as in Flink: `id`, `id0`.
  Schema UniqueSchema() const;
};

ExprPtr ResolveField(const ExprPtr& row, const sql::Identifier& field);

}  // namespace moulin
