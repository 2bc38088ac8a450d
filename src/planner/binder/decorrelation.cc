// Where the outer columns appear only in filters near the top, those filters become the join's
// condition. Otherwise the subquery is computed once for each distinct value of the outer columns,
// all at once: those values are joined in at its leaves, and carried up through it. (Neumann and
// Kemper, "Unnesting Arbitrary Queries", 2015.)

#include "planner/binder/decorrelation.h"

#include <algorithm>

namespace moulin {
namespace {

class Decorrelator {
 public:
  // A relation, with the column in it that stands for each outer one.
  struct Carried {
    RelPtr rel;
    std::map<int, ExprPtr> copies;

    ExprList Columns() const {
      ExprList columns;
      for (const auto& [id, copy] : copies) columns.push_back(copy);
      return columns;
    }
  };

  Decorrelator(const RelPtr& outer, const Rel& inner, Planning& planning)
      : outer_(outer), planning_(planning) {
    for (const Attribute& column : outer->outputs) {
      if (inner.free_ids.contains(column.id)) used_[column.id] = column.Ref();
    }
  }

  bool IsCorrelated(const Rel& rel) const {
    return std::ranges::any_of(rel.free_ids, [&](int id) { return used_.contains(id); });
  }

  // Takes the correlated terms out of the filters at the top. The result may still be correlated.
  RelPtr PullUp(const RelPtr& rel, ExprList& pulled) const {
    if (!IsCorrelated(*rel)) return rel;
    if (rel->As<logical::Extend>() != nullptr)
      return planning_.WithInputs(*rel, {PullUp(rel->inputs[0], pulled)});
    if (const auto* filter = rel->As<logical::Filter>()) {
      const RelPtr input = PullUp(rel->inputs[0], pulled);
      return planning_.Filter(input, KeepUncorrelated(filter->condition, pulled));
    }
    const auto* join = rel->As<logical::Join>();
    if (join == nullptr || join->as_of || join->kind == JoinKind::kRight ||
        join->kind == JoinKind::kFull)
      return rel;
    if (join->kind != JoinKind::kInner)
      return planning_.WithInputs(*rel, {PullUp(rel->inputs[0], pulled), rel->inputs[1]});
    const RelPtr left = PullUp(rel->inputs[0], pulled);
    const RelPtr right = PullUp(rel->inputs[1], pulled);
    return planning_.Join(JoinKind::kInner, left, right, KeepUncorrelated(join->condition, pulled));
  }

  Carried Carry(const RelPtr& rel) {
    if (!IsCorrelated(*rel)) {
      const Carried domain = Domain();
      return {planning_.Join(JoinKind::kInner, rel, domain.rel, {}), domain.copies};
    }
    if (rel->As<logical::Join>() != nullptr) return CarryThroughJoin(*rel);
    if (rel->As<logical::Union>() != nullptr) return CarryThroughUnion(*rel);
    const Carried input = Carry(rel->inputs[0]);
    logical::Node node = rel->node;
    ForEachExpr(node, [&](ExprPtr& expr) { expr = ReplaceColumns(expr, input.copies); });
    if (auto* aggregate = std::get_if<logical::Aggregate>(&node))
      return CarryThroughAggregate(*aggregate, input);
    std::visit(
        [&](auto& each) {
          if constexpr (requires { each.partition; })
            std::ranges::copy(input.Columns(), std::back_inserter(each.partition));
        },
        node);
    return {planning_.Make(node, {input.rel}, rel->span), input.copies};
  }

  ExprList SameValues(const std::map<int, ExprPtr>& left,
                      const std::map<int, ExprPtr>& right) const {
    ExprList terms;
    for (const auto& [id, column] : left)
      terms.push_back(MakeCall("IS NOT DISTINCT FROM", {column, right.at(id)}));
    return terms;
  }

  const std::map<int, ExprPtr>& used() const { return used_; }

 private:
  ExprList KeepUncorrelated(const ExprPtr& condition, ExprList& pulled) const {
    ExprList kept;
    for (const ExprPtr& term : Conjuncts(condition))
      (ReadsAny(term, outer_->output_ids) ? pulled : kept).push_back(term);
    return kept;
  }

  // Passes by the subqueries that were joined to `rel` before, or each would double the plan. They
  // add no values, and a value too many only goes unmatched.
  RelPtr SourceOfValues(const RelPtr& rel) const {
    const auto* join = rel->As<logical::Join>();
    const bool pads_left =
        join != nullptr && (join->kind == JoinKind::kRight || join->kind == JoinKind::kFull);
    const bool passes_left = join != nullptr && !pads_left && join->kind != JoinKind::kInner;
    if (!passes_left && rel->As<logical::Extend>() == nullptr) return rel;
    const auto is_below = [&](const auto& column) {
      return rel->input().output_ids.contains(column.first);
    };
    return std::ranges::all_of(used_, is_below) ? SourceOfValues(rel->inputs[0]) : rel;
  }

  // The distinct values of the outer columns, under new ids.
  Carried Domain() {
    Carried domain;
    logical::Aggregate distinct;
    for (const auto& [id, column] : used_) {
      distinct.keys.push_back(planning_.Assign(column));
      domain.copies[id] = MakeColumn(distinct.keys.back().id, column->type.Nullable());
    }
    domain.rel = planning_.Make(distinct, {SourceOfValues(outer_)});
    return domain;
  }

  Carried CarryThroughAggregate(logical::Aggregate aggregate, const Carried& input) {
    const bool always_has_a_row = aggregate.keys.empty();
    for (const ExprPtr& column : input.Columns()) aggregate.keys.push_back({column->index, column});
    if (!always_has_a_row) return {planning_.Make(aggregate, {input.rel}), input.copies};
    // Values without rows get theirs from an outer join, where a count must be 0 and not NULL.
    Assignments counts;
    for (KernelCall& call : aggregate.calls) {
      if (call.kernel != "COUNT") continue;
      const int id =
          std::exchange(call.result.id, planning_.NewId(planning_.NameOf(call.result.id)));
      counts.push_back({id, MakeCall("COALESCE", {MakeColumn(call.result.id, Type::BigInt()),
                                                  BigIntLiteral(0)})});
    }
    const Carried domain = Domain();
    const RelPtr all =
        planning_.Join(JoinKind::kLeft, domain.rel, planning_.Make(aggregate, {input.rel}),
                       SameValues(domain.copies, input.copies));
    return {planning_.Extend(all, counts), domain.copies};
  }

  Carried CarryThroughJoin(const Rel& rel) {
    logical::Join join = *rel.As<logical::Join>();
    const Carried left = Carry(rel.inputs[0]);
    const bool keeps_right = join.kind == JoinKind::kRight || join.kind == JoinKind::kFull;
    ExprList terms = Conjuncts(ReplaceColumns(join.condition, left.copies));
    Carried right{rel.inputs[1]};
    if (keeps_right || IsCorrelated(*right.rel)) {
      right = Carry(right.rel);
      std::ranges::copy(SameValues(left.copies, right.copies), std::back_inserter(terms));
    }
    join.condition = Conjunction(terms);
    Carried result{planning_.Make(join, {left.rel, right.rel}, rel.span), left.copies};
    if (!keeps_right) return result;
    Assignments merged;
    for (auto& [id, copy] : result.copies) {
      merged.push_back(planning_.Assign(MakeCall("COALESCE", {copy, right.copies.at(id)})));
      copy = RefTo(merged.back());
    }
    return {planning_.Extend(result.rel, merged), result.copies};
  }

  Carried CarryThroughUnion(const Rel& rel) {
    logical::Union node = *rel.As<logical::Union>();
    std::vector<RelPtr> inputs;
    for (size_t i = 0; i < rel.inputs.size(); ++i) {
      const Carried input = Carry(rel.inputs[i]);
      for (ExprPtr& source : node.sources[i]) source = ReplaceColumns(source, input.copies);
      std::ranges::copy(input.Columns(), std::back_inserter(node.sources[i]));
      inputs.push_back(input.rel);
    }
    Carried result;
    for (const auto& [id, column] : used_) {
      node.columns.push_back(planning_.NewColumn(planning_.NameOf(id), column->type.Nullable()));
      result.copies[id] = node.columns.back().Ref();
    }
    result.rel = planning_.Make(node, inputs, rel.span);
    return result;
  }

  const RelPtr& outer_;
  Planning& planning_;
  std::map<int, ExprPtr> used_;
};

}  // namespace

RelPtr JoinCorrelated(JoinKind kind, const RelPtr& outer, const RelPtr& inner, ExprList terms,
                      Planning& planning) {
  Decorrelator decorrelator(outer, *inner, planning);
  if (decorrelator.IsCorrelated(*inner) && (kind == JoinKind::kRight || kind == JoinKind::kFull)) {
    throw UserError("The right side of a RIGHT or FULL join can't use columns of the left.");
  }
  ExprList pulled;
  RelPtr independent = decorrelator.PullUp(inner, pulled);
  if (decorrelator.IsCorrelated(*independent)) {
    const Decorrelator::Carried carried = decorrelator.Carry(inner);
    independent = carried.rel;
    pulled = decorrelator.SameValues(decorrelator.used(), carried.copies);
  }
  terms.insert(terms.begin(), pulled.begin(), pulled.end());
  return planning.Join(kind, outer, independent, terms);
}

}  // namespace moulin
