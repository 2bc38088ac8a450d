#include "planner/logical_plan.h"

#include <algorithm>

namespace moulin {
namespace {

class ExprVisitor {
 public:
  explicit ExprVisitor(const std::function<void(ExprPtr&)>& visit) : visit_(visit) {}

  void operator()(logical::Scan& /*node*/) {}
  void operator()(logical::OneRow& /*node*/) {}
  void operator()(logical::Filter& node) { Visit(node.condition); }
  void operator()(logical::Extend& node) { Visit(node.columns); }
  void operator()(logical::Expand& node) { Visit(node.alternatives); }
  void operator()(logical::Union& node) { Visit(node.sources); }
  void operator()(logical::Unnest& node) { Visit(node.collection); }
  void operator()(logical::Aggregate& node) { VisitAll(node.keys, node.calls); }
  void operator()(logical::Window& node) { VisitAll(node.time, node.partition); }
  void operator()(logical::Join& node) { VisitAll(node.condition, node.as_of); }
  void operator()(logical::Over& node) { VisitAll(node.partition, node.order, node.calls); }
  void operator()(logical::Rank& node) { VisitAll(node.partition, node.order); }
  void operator()(logical::Normalize& node) { Visit(node.keys); }
  void operator()(logical::Sink& node) { Visit(node.values); }

 private:
  void Visit(ExprPtr& expr) {
    if (expr) visit_(expr);
  }
  void Visit(Assignment& assignment) { Visit(assignment.value); }
  void Visit(SortKey& key) { Visit(key.value); }
  void Visit(KernelCall& call) { VisitAll(call.args, call.filter); }
  template <typename T>
  void Visit(std::vector<T>& items) {
    for (T& item : items) Visit(item);
  }
  template <typename... Parts>
  void VisitAll(Parts&... parts) {
    (Visit(parts), ...);
  }

  const std::function<void(ExprPtr&)>& visit_;
};

}  // namespace

const Attribute* Rel::Find(const ExprPtr& expr) const {
  if (!expr->IsColumn()) return nullptr;
  const auto found = std::ranges::find(outputs, expr->index, &Attribute::id);
  return found == outputs.end() ? nullptr : &*found;
}

TimeAttribute Rel::TimeOf(const ExprPtr& expr) const {
  if (expr->IsCall("PROCTIME")) return TimeAttribute::kProcessingTime;
  const Attribute* column = Find(expr);
  return column != nullptr ? column->time : TimeAttribute::kNone;
}

void ForEachExpr(logical::Node& node, const std::function<void(ExprPtr&)>& visit) {
  std::visit(ExprVisitor(visit), node);
}

}  // namespace moulin
