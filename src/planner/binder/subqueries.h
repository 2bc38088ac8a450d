#pragma once

#include <map>

#include "planner/planning.h"

namespace moulin {

// The subqueries in some expressions. Each stands as a column until it is joined to the relation
// that its expression is computed on.
class Subqueries {
 public:
  explicit Subqueries(Planning& planning) : planning_(planning) {}

  ExprPtr AddScalar(RelPtr rel, ExprPtr value);
  ExprPtr AddExists(RelPtr rel);
  // Whether `test`, over the outer row and a row of `rel`, holds for any of its rows.
  ExprPtr AddAny(RelPtr rel, ExprPtr test);

  bool any() const { return !pending_.empty(); }

  // Joins in those that `exprs` use.
  RelPtr Attach(RelPtr outer, const ExprList& exprs);
  // Filters by `condition`. A term that is only a test of a subquery becomes a semi or anti join.
  RelPtr Filter(RelPtr outer, const ExprPtr& condition);

  // The outer columns that `expr` uses, itself or through its subqueries.
  ColumnSet OuterColumnsOf(const ExprPtr& expr) const;
  // Lets `rewrite` change the outer part of the tests of those not yet joined.
  void RewriteTests(const std::function<ExprPtr(const ExprPtr&)>& rewrite);

 private:
  enum class Kind : uint8_t { kScalar, kExists, kAny };
  struct Pending {
    Kind kind;
    RelPtr rel;
    ExprPtr expr;  // the value, or the test
  };

  ExprPtr Add(Pending pending, const Type& type);
  // Joins `outer` to one aggregate over the subquery's rows, and gives the aggregate.
  ExprPtr JoinAggregate(RelPtr& outer, const RelPtr& inner, KernelCall call);
  ExprPtr JoinExists(RelPtr& outer, const RelPtr& inner);
  // Whether `test` holds for any row of the subquery; NULL if it has none.
  ExprPtr JoinAnyTrue(RelPtr& outer, const RelPtr& inner, const ExprPtr& test);
  ExprPtr JoinValue(RelPtr& outer, const Pending& pending);
  RelPtr JoinFiltering(RelPtr outer, const Pending& pending, bool negated);

  Planning& planning_;
  std::map<int, Pending> pending_;
};

}  // namespace moulin
