#include "planner/binder/subqueries.h"

#include <algorithm>

#include "planner/binder/decorrelation.h"

namespace moulin {
namespace {

bool HasAtMostOneRow(const Rel& rel) {
  if (const auto* aggregate = rel.As<logical::Aggregate>()) return aggregate->keys.empty();
  if (const auto* rank = rel.As<logical::Rank>()) {
    return rank->partition.empty() && rank->function == RankFunction::kRowNumber &&
           rank->first >= rank->last;
  }
  if (rel.As<logical::Extend>() != nullptr || rel.As<logical::Filter>() != nullptr)
    return HasAtMostOneRow(rel.input());
  return rel.As<logical::OneRow>() != nullptr;
}

ExprPtr Boolean(Value value) { return MakeLiteral(std::move(value), Type::Boolean()); }

// Whether the test is `outer = inner`.
bool IsSimpleEquality(const ExprPtr& test, const Rel& inner) {
  return test->IsCall("=") && !ReadsAny(test->args[0], inner.output_ids) &&
         ReadsOnly(test->args[1], inner.output_ids) && !test->args[0]->type.IsNested();
}

}  // namespace

ExprPtr Subqueries::Add(Pending pending, const Type& type) {
  const Attribute column = planning_.NewColumn("subquery", type);
  pending_.emplace(column.id, std::move(pending));
  return column.Ref();
}

ExprPtr Subqueries::AddScalar(RelPtr rel, ExprPtr value) {
  const Type type = value->type.Nullable();
  return Add({Kind::kScalar, std::move(rel), std::move(value)}, type);
}

ExprPtr Subqueries::AddExists(RelPtr rel) {
  return Add({Kind::kExists, std::move(rel)}, Type::Boolean().NotNull());
}

ExprPtr Subqueries::AddAny(RelPtr rel, ExprPtr test) {
  const Type type = test->type;
  return Add({Kind::kAny, std::move(rel), std::move(test)}, type);
}

ColumnSet Subqueries::OuterColumnsOf(const ExprPtr& expr) const {
  ColumnSet columns;
  for (const int id : ColumnsOf({expr})) {
    if (!pending_.contains(id)) {
      columns.insert(id);
      continue;
    }
    const Pending& pending = pending_.at(id);
    columns.insert(pending.rel->free_ids.begin(), pending.rel->free_ids.end());
    for (const int used : OuterColumnsOf(pending.expr)) {
      if (!pending.rel->output_ids.contains(used)) columns.insert(used);
    }
  }
  return columns;
}

void Subqueries::RewriteTests(const std::function<ExprPtr(const ExprPtr&)>& rewrite) {
  for (auto& [id, pending] : pending_) {
    if (pending.kind == Kind::kAny) pending.expr = rewrite(pending.expr);
  }
}

ExprPtr Subqueries::JoinAggregate(RelPtr& outer, const RelPtr& inner, KernelCall call) {
  const Attribute result = call.result;
  outer = JoinCorrelated(JoinKind::kLeft, outer,
                         planning_.Make(logical::Aggregate{{}, {std::move(call)}}, {inner}), {},
                         planning_);
  return MakeColumn(result.id, result.type.Nullable());
}

ExprPtr Subqueries::JoinExists(RelPtr& outer, const RelPtr& inner) {
  // A streaming aggregate of no rows has no row, which leaves the count NULL.
  const ExprPtr count = JoinAggregate(
      outer, inner, {planning_.NewColumn("COUNT(*)", Type::BigInt().NotNull()), "COUNT"});
  return MakeCall("IS TRUE", {MakeCall(">", {count, BigIntLiteral(0)})});
}

ExprPtr Subqueries::JoinAnyTrue(RelPtr& outer, const RelPtr& inner, const ExprPtr& test) {
  return JoinAggregate(outer, inner, {planning_.NewColumn("any", Type::Boolean()), "MAX", {test}});
}

ExprPtr Subqueries::JoinValue(RelPtr& outer, const Pending& pending) {
  const RelPtr& inner = pending.rel;
  const ExprPtr& expr = pending.expr;
  if (pending.kind == Kind::kExists) return JoinExists(outer, inner);
  if (pending.kind == Kind::kScalar) {
    if (!HasAtMostOneRow(*inner)) {
      return JoinAggregate(
          outer, inner,
          {planning_.NewColumn("SINGLE_VALUE", expr->type.Nullable()), "SINGLE_VALUE", {expr}});
    }
    outer = JoinCorrelated(JoinKind::kLeft, outer, inner, {}, planning_);
    return MakeColumn(expr->index, expr->type.Nullable());
  }
  if (!expr->type.nullable()) return JoinExists(outer, planning_.Filter(inner, {expr}));
  ExprPtr holds;
  ExprPtr unknown;
  if (IsSimpleEquality(expr, *inner)) {
    // This needs no look at each pair of rows.
    holds = JoinExists(outer, planning_.Filter(inner, {expr}));
    const ExprPtr has_null = JoinAnyTrue(outer, inner, MakeCall("IS NULL", {expr->args[1]}));
    const ExprPtr has_rows = MakeCall("IS NOT NULL", {has_null});
    unknown = MakeCall(
        "OR", {has_null, MakeCall("AND", {has_rows, MakeCall("IS NULL", {expr->args[0]})})});
  } else {
    holds = JoinAnyTrue(outer, planning_.Filter(inner, {MakeCall("IS NOT FALSE", {expr})}),
                        MakeCall("IS TRUE", {expr}));
    unknown = MakeCall("IS NOT NULL", {holds});
  }
  return MakeCall("CASE",
                  {holds, Boolean(Value(true)), unknown, Boolean({}), Boolean(Value(false))});
}

RelPtr Subqueries::Attach(RelPtr outer, const ExprList& exprs) {
  for (const int id : ColumnsOf(exprs)) {
    if (!pending_.contains(id) || outer->output_ids.contains(id)) continue;
    const Pending& pending = pending_.at(id);
    outer = Attach(outer, {pending.expr});
    const ExprPtr value = JoinValue(outer, pending);
    outer = planning_.Extend(outer, {{id, value}});
  }
  return outer;
}

RelPtr Subqueries::JoinFiltering(RelPtr outer, const Pending& pending, bool negated) {
  const ExprPtr& test = pending.expr;
  outer = Attach(outer, {test});
  const JoinKind kind = negated ? JoinKind::kAnti : JoinKind::kSemi;
  if (!negated || !test || !test->type.nullable())
    return JoinCorrelated(kind, outer, pending.rel, Conjuncts(test), planning_);
  if (!IsSimpleEquality(test, *pending.rel)) {
    return JoinCorrelated(kind, outer, pending.rel, {MakeCall("IS NOT FALSE", {test})}, planning_);
  }
  // NOT IN drops the rows that are equal to one, and then those where a NULL leaves it unknown.
  outer = JoinCorrelated(kind, outer, pending.rel, {test}, planning_);
  const Assignment is_null = planning_.Assign(MakeCall("IS NULL", {test->args[1]}));
  const ExprPtr unknown = MakeCall("OR", {MakeCall("IS NULL", {test->args[0]}), RefTo(is_null)});
  return JoinCorrelated(kind, outer, planning_.Extend(pending.rel, {is_null}), {unknown},
                        planning_);
}

RelPtr Subqueries::Filter(RelPtr outer, const ExprPtr& condition) {
  const auto is_pending = [&](int id) { return pending_.contains(id); };
  ExprList plain;
  ExprList with_subqueries;
  for (const ExprPtr& term : Conjuncts(condition)) {
    (std::ranges::any_of(ColumnsOf({term}), is_pending) ? with_subqueries : plain).push_back(term);
  }
  outer = planning_.Filter(outer, plain);
  for (const ExprPtr& term : with_subqueries) {
    ExprPtr tested = term;
    bool negated = false;
    for (; tested->IsCall("NOT"); tested = tested->args[0]) negated = !negated;
    if (tested->IsColumn() && pending_.at(tested->index).kind != Kind::kScalar) {
      outer = JoinFiltering(outer, pending_.at(tested->index), negated);
    } else {
      outer = planning_.Filter(Attach(outer, {term}), {term});
    }
  }
  return outer;
}

}  // namespace moulin
