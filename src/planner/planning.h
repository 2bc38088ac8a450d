#pragma once

#include <string>
#include <vector>

#include "expr/evaluator.h"
#include "planner/logical_plan.h"
#include "table/catalog_set.h"

namespace moulin {

// What a statement is planned in.
struct PlannerContext {
  CatalogSet& catalogs;
  const ConnectorRegistry& connectors;
  const OptionMap& settings;
  const Environment& environment;
};

// The planning of one job: it hands out column ids, and makes the nodes of the logical plan.
class Planning : public PlannerContext {
 public:
  Planning(const PlannerContext& context, bool streaming);

  bool streaming() const { return streaming_; }
  const EvalContext& eval() const { return eval_; }

  // Names are for people: EXPLAIN, messages, and the uids of state.
  int NewId(std::string name);
  Attribute NewColumn(std::string name, Type type) {
    return {NewId(std::move(name)), std::move(type)};
  }
  // A new id for the value, named by its text unless `name` is given.
  Assignment Assign(ExprPtr value, std::string name = "");
  const std::string& NameOf(int id) const { return names_.at(id); }
  std::string Text(const ExprPtr& expr) const { return ToString(*expr, names_); }
  std::string Text(const ExprList& exprs) const;

  // Infers the node's columns, time attributes, changelog mode and key.
  RelPtr Make(logical::Node node, std::vector<RelPtr> inputs = {}, Span span = {}) const;
  RelPtr WithInputs(const Rel& rel, std::vector<RelPtr> inputs) const {
    return Make(rel.node, std::move(inputs), rel.span);
  }
  // These give `input` itself if there is nothing to do.
  RelPtr Filter(RelPtr input, const ExprList& terms) const;
  RelPtr Extend(RelPtr input, Assignments columns) const;
  RelPtr Join(JoinKind kind, RelPtr left, RelPtr right, const ExprList& terms) const;

 private:
  bool streaming_;
  EvalContext eval_;
  std::vector<std::string> names_;
};

inline ExprPtr RefTo(const Assignment& assignment) {
  return MakeColumn(assignment.id, assignment.value->type);
}
inline ExprPtr BigIntLiteral(int64_t value) { return MakeLiteral(Value(value), Type::BigInt()); }
ExprList RefsTo(const Attributes& columns);

}  // namespace moulin
