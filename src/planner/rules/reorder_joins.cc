#include <algorithm>

#include "planner/rules/rules.h"

namespace moulin {
namespace {

bool IsPlainInnerJoin(const Rel& rel) {
  const auto* join = rel.As<logical::Join>();
  return join != nullptr && join->kind == JoinKind::kInner && !join->as_of;
}

void Flatten(const RelPtr& rel, std::vector<RelPtr>& leaves, ExprList& terms, Planning& planning) {
  if (!IsPlainInnerJoin(*rel)) return leaves.push_back(ReorderJoins(rel, planning));
  for (const RelPtr& input : rel->inputs) Flatten(input, leaves, terms, planning);
  std::ranges::copy(Conjuncts(rel->As<logical::Join>()->condition), std::back_inserter(terms));
}

ColumnSet ColumnsOfBoth(const Rel& left, const Rel& right) {
  ColumnSet ids = left.output_ids;
  ids.insert(right.output_ids.begin(), right.output_ids.end());
  return ids;
}

// Lower is sooner. An input that has a key in common goes first; of those, the one that filters
// most, and then the larger, whose key is less likely to multiply rows.
auto Urgency(const Rel& joined, const Rel& next, const ExprList& terms) {
  const ColumnSet ids = ColumnsOfBoth(joined, next);
  const bool connected = std::ranges::any_of(
      terms, [&](const ExprPtr& term) { return term->IsCall("=") && ReadsOnly(term, ids); });
  return std::tuple(!connected, next.bytes / std::max(next.unfiltered_bytes, 1.0),
                    connected ? -next.bytes : next.bytes);
}

}  // namespace

RelPtr ReorderJoins(const RelPtr& root, Planning& planning) {
  std::vector<RelPtr> leaves;
  if (!IsPlainInnerJoin(*root)) {
    for (const RelPtr& input : root->inputs) leaves.push_back(ReorderJoins(input, planning));
    return planning.WithInputs(*root, leaves);
  }
  ExprList terms;
  Flatten(root, leaves, terms, planning);
  auto next = std::ranges::max_element(leaves, {}, &Rel::bytes);
  RelPtr joined = *next;
  for (leaves.erase(next); !leaves.empty(); leaves.erase(next)) {
    next = std::ranges::min_element(
        leaves, {}, [&](const RelPtr& leaf) { return Urgency(*joined, *leaf, terms); });
    const ColumnSet ids = ColumnsOfBoth(*joined, **next);
    const auto later = std::stable_partition(
        terms.begin(), terms.end(), [&](const ExprPtr& term) { return ReadsOnly(term, ids); });
    joined = planning.Join(JoinKind::kInner, joined, *next, {terms.begin(), later});
    terms.erase(terms.begin(), later);
  }
  return joined;
}

}  // namespace moulin
