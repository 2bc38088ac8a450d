#pragma once

#include <functional>
#include <map>
#include <set>

#include "expr/expr.h"

namespace moulin {

using ColumnSet = std::set<int>;

// The columns that expressions read. A null expression reads none.
ColumnSet ColumnsOf(const ExprList& exprs);
bool ReadsOnly(const ExprPtr& expr, const ColumnSet& columns);
bool ReadsAny(const ExprPtr& expr, const ColumnSet& columns);

// Offers each part to `replace`, from the top down. A part for which it gives null is kept, with
// its arguments offered in turn. A null expression stays null.
ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace);
ExprPtr ReplaceColumns(const ExprPtr& expr, const std::map<int, ExprPtr>& replacements);

// Whether replacing columns made `replaced` of `expr` without repeating anything random, and
// without the growth that would compound over a chain of views.
bool CanInline(const ExprPtr& expr, const ExprPtr& replaced);

// The terms of an AND, at any depth; none for a null expression or TRUE.
ExprList Conjuncts(const ExprPtr& condition);
// Null for no terms.
ExprPtr Conjunction(const ExprList& terms);

}  // namespace moulin
