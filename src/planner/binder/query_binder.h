#pragma once

#include <map>
#include <string>

#include "planner/binder/scope.h"
#include "planner/planning.h"
#include "sql/query.h"

namespace moulin {

// What the names in a query are looked up in. Nested queries work on changed copies.
struct Binding {
  // A WITH item is bound anew wherever it is used, in the surroundings that it was written in.
  struct WithItem {
    const sql::WithItem* item;
    std::shared_ptr<const Binding> surroundings;
  };

  Planning& planning;
  TableName current;  // the catalog and database
  std::map<std::string, WithItem> with;
  const Scope* outer = nullptr;
  // From STATE_TTL hints, by table name or alias.
  std::map<std::string, int64_t> ttl_millis;
  int depth = 0;

  Binding Within(const Scope* scope) const;
};

// `keep_order` is for the outermost query: elsewhere an ORDER BY without a LIMIT means nothing.
// Every column of the result is a plain column of its Rel.
Relation BindQuery(const sql::Query& query, const Binding& binding, bool keep_order = false);

Relation BindFrom(const sql::Relation& syntax, const Binding& binding, bool allow_as_of = false);
// With the ORDER BY and LIMIT of `query`, which may use more than the select list gives.
Relation BindSelect(const sql::Select& select, const sql::Query& query, const Binding& binding,
                    bool keep_order);
RelPtr OrderAndLimit(RelPtr input, std::vector<SortKey> order, const sql::Query& query,
                     const Planning& planning, bool keep_order);

// Gives each value that is not a plain column an id, in an Extend.
Relation Materialize(Relation relation, Planning& planning);
Relation Distinct(const Relation& relation, const Planning& planning);
void Rename(Relation& relation, const std::vector<sql::Identifier>& names);
TableName Qualify(const sql::Path& path, const TableName& current);

}  // namespace moulin
