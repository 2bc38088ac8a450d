#pragma once

#include <string_view>

#include "planner/binder/expression_binder.h"

namespace moulin {

// A function that exists only with OVER.
struct WindowFunction {
  std::string_view name;
  std::string_view signature;
  std::string_view description;
  size_t least_args;
  size_t most_args;
};
const std::vector<WindowFunction>& WindowFunctions();

// One SELECT's calls with OVER, gathered by window.
class OverCalls {
 public:
  explicit OverCalls(const std::vector<sql::NamedWindow>& named) : named_(named) {}

  ExprPtr Bind(const sql::Call& call, Span span, ExpressionBinder& binder);
  // Passes each of their expressions through `rewrite`, and adds them to the plan.
  RelPtr Apply(RelPtr input, const std::function<ExprPtr(const ExprPtr&)>& rewrite,
               ExpressionBinder& binder);

 private:
  struct Group {
    std::string text;
    logical::Over over;
    Span span;
  };

  sql::Window Resolve(sql::Window window, size_t depth = 0) const;

  const std::vector<sql::NamedWindow>& named_;
  std::vector<Group> groups_;
};

}  // namespace moulin
