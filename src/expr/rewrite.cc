#include "expr/rewrite.h"

#include <algorithm>

namespace moulin {
namespace {

void AddColumns(const Expr& expr, ColumnSet& columns) {
  if (expr.IsColumn()) columns.insert(expr.index);
  for (const ExprPtr& arg : expr.args) AddColumns(*arg, columns);
}

int64_t SizeOf(const Expr& expr) {
  int64_t size = 1;
  for (const ExprPtr& arg : expr.args) size += SizeOf(*arg);
  return size;
}

}  // namespace

ColumnSet ColumnsOf(const ExprList& exprs) {
  ColumnSet columns;
  for (const ExprPtr& expr : exprs) {
    if (expr) AddColumns(*expr, columns);
  }
  return columns;
}

bool ReadsOnly(const ExprPtr& expr, const ColumnSet& columns) {
  return std::ranges::includes(columns, ColumnsOf({expr}));
}

bool ReadsAny(const ExprPtr& expr, const ColumnSet& columns) {
  return std::ranges::any_of(ColumnsOf({expr}),
                             [&](int column) { return columns.contains(column); });
}

ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  if (!expr) return nullptr;
  if (ExprPtr replaced = replace(expr)) return replaced;
  ExprList args;
  for (const ExprPtr& arg : expr->args) args.push_back(Rewrite(arg, replace));
  if (args == expr->args) return expr;
  auto changed = std::make_shared<Expr>(*expr);
  changed->args = std::move(args);
  return changed;
}

ExprPtr ReplaceColumns(const ExprPtr& expr, const std::map<int, ExprPtr>& replacements) {
  return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    return part->IsColumn() && replacements.contains(part->index) ? replacements.at(part->index)
                                                                  : nullptr;
  });
}

bool CanInline(const ExprPtr& expr, const ExprPtr& replaced) {
  constexpr int64_t kSmall = 100;
  const int64_t size = SizeOf(*replaced);
  return (size <= kSmall || size == SizeOf(*expr)) && IsDeterministic(*replaced);
}

ExprList Conjuncts(const ExprPtr& condition) {
  if (!condition || (condition->IsLiteral() && condition->value == Value(true))) return {};
  if (!condition->IsCall("AND")) return {condition};
  ExprList terms;
  for (const ExprPtr& arg : condition->args)
    std::ranges::copy(Conjuncts(arg), std::back_inserter(terms));
  return terms;
}

ExprPtr Conjunction(const ExprList& terms) {
  if (terms.empty()) return nullptr;
  return terms.size() == 1 ? terms[0] : MakeCall("AND", terms);
}

}  // namespace moulin
