#include "planner/planning.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "plan/settings.h"
#include "planner/inference.h"

namespace moulin {

Planning::Planning(const PlannerContext& context, bool streaming)
    : PlannerContext(context),
      streaming_(streaming),
      eval_{environment, settings::TimeZoneName(settings)} {}

int Planning::NewId(std::string name) {
  names_.push_back(std::move(name));
  return static_cast<int>(names_.size()) - 1;
}

Assignment Planning::Assign(ExprPtr value, std::string name) {
  constexpr size_t kLongestName = 200;
  return {NewId(name.empty() ? Text(value).substr(0, kLongestName) : std::move(name)),
          std::move(value)};
}

std::string Planning::Text(const ExprList& exprs) const {
  std::vector<std::string> texts;
  for (const ExprPtr& expr : exprs) texts.push_back(Text(expr));
  return fmt::format("{}", fmt::join(texts, ", "));
}

RelPtr Planning::Make(logical::Node node, std::vector<RelPtr> inputs, Span span) const {
  auto rel = std::make_shared<Rel>(Rel{std::move(node), std::move(inputs), span});
  ForEachExpr(rel->node, [&](ExprPtr& expr) { rel->free_ids.merge(ColumnsOf({expr})); });
  for (const RelPtr& input : rel->inputs) {
    std::erase_if(rel->free_ids, [&](int id) { return input->output_ids.contains(id); });
  }
  for (const RelPtr& input : rel->inputs) {
    rel->free_ids.insert(input->free_ids.begin(), input->free_ids.end());
    rel->tree_size += input->tree_size;
    rel->depth = std::max(rel->depth, input->depth + 1);
  }
  // The passes over a tree recurse, and views that each read the last one twice double it.
  constexpr int kDeepest = 1000;
  constexpr int64_t kLargest = 50'000;
  if (rel->depth > kDeepest || rel->tree_size > kLargest)
    throw UserError("The query is too large to plan.");
  Infer(*rel, streaming_);
  for (const Attribute& column : rel->outputs) rel->output_ids.insert(column.id);
  return rel;
}

RelPtr Planning::Filter(RelPtr input, const ExprList& terms) const {
  return terms.empty() ? input : Make(logical::Filter{Conjunction(terms)}, {input});
}

RelPtr Planning::Extend(RelPtr input, Assignments columns) const {
  return columns.empty() ? input : Make(logical::Extend{std::move(columns)}, {input});
}

RelPtr Planning::Join(JoinKind kind, RelPtr left, RelPtr right, const ExprList& terms) const {
  return Make(logical::Join{kind, Conjunction(terms)}, {std::move(left), std::move(right)});
}

ExprList RefsTo(const Attributes& columns) {
  ExprList refs;
  for (const Attribute& column : columns) refs.push_back(column.Ref());
  return refs;
}

}  // namespace moulin
