#pragma once

#include "planner/binder/expression_binder.h"

namespace moulin {

// One SELECT's GROUP BY and aggregates.
class Grouping {
 public:
  // Binds the GROUP BY items, with `binder` set to allow no aggregates.
  Grouping(const sql::Expressions& items, ExpressionBinder& binder);

  // Whether calls of this function are its business: aggregates, GROUPING, TUMBLE_START and so on.
  static bool Handles(const std::string& function);
  ExprPtr Bind(const sql::Call& call, ExpressionBinder& binder);

  // Whether the query aggregates at all. Known once every expression is bound.
  bool active() const { return has_group_by_ || !calls_.empty(); }
  RelPtr Apply(RelPtr input, std::optional<int64_t> ttl_millis);
  // An expression over the input as one over the groups. A column that is not grouped is a mistake.
  ExprPtr OverGroups(const ExprPtr& expr) const;
  ExprPtr ReplaceKeys(const ExprPtr& expr) const;

 private:
  using KeySet = std::set<size_t>;
  using KeySets = std::vector<KeySet>;

  KeySets BindItem(const sql::Expression& item);
  KeySet BindKeys(const sql::Expression& item);
  size_t AddKey(const ExprPtr& value);
  ExprPtr BindGroupingFunction(const sql::Call& call);
  ExprPtr BindWindowBound(const sql::Call& call);
  RelPtr ExpandSets(RelPtr input, logical::Aggregate& aggregate);

  ExpressionBinder& binder_;
  Planning& planning_;
  bool has_group_by_;
  ExprList keys_;
  Attributes grouped_;  // for each key
  KeySets sets_;
  Attribute set_number_;
  std::optional<logical::Window> window_;  // of the older form: GROUP BY TUMBLE(t, …)
  const sql::Call* window_call_ = nullptr;
  Span window_span_;
  std::vector<KernelCall> calls_;
  ColumnSet ungrouped_ids_;
};

}  // namespace moulin
