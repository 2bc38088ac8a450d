#pragma once

#include "planner/binder/expression_binder.h"

namespace moulin {

// TUMBLE, HOP, CUMULATE or SESSION in FROM.
Relation BindWindowTable(const sql::TableFunction& function, Span span, const Binding& binding);
// TUMBLE, HOP or SESSION in GROUP BY.
logical::Window BindGroupWindow(const sql::Call& call, ExpressionBinder& binder);
// window_start, window_end and window_time.
std::vector<ScopeColumn> WindowColumns(const logical::Window& window);

}  // namespace moulin
