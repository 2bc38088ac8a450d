#pragma once

#include "planner/binder/query_binder.h"

namespace moulin {

// A WITH item, a view or a table.
Relation BindTable(const sql::TableReference& reference, const Binding& binding);
Relation BindView(const TableName& name, const TableDefinition& view, const Binding& binding);

// The table with its OPTIONS hints applied. Options that the engine honours itself go to
// `engine_options`.
TableUse UseTable(const TableName& name, TableDefinition table, const std::vector<sql::Hint>& hints,
                  const Planning& planning, OptionMap& engine_options);

// The value of each column over the stored ones, which are named by their positions in the table.
ExprList BindTableColumns(const TableDefinition& table, Planning& planning);
// Over `columns`, as BindTableColumns gives them.
ExprPtr BindWatermark(const TableDefinition& table, const sql::Expression& watermark,
                      const ExprList& columns, Planning& planning);
// A computed column's expression, over the stored columns by position.
ExprPtr BindComputedColumn(const TableDefinition& table, const sql::Expression& expression,
                           Planning& planning);

}  // namespace moulin
