#include <fmt/ranges.h>

#include <set>

#include "plan/compiled_plan.h"

namespace moulin {
namespace {

class PlanPrinter {
 public:
  explicit PlanPrinter(const CompiledPlan& plan) : plan_(plan), readers_(plan.nodes.size()) {
    for (const PlanNode& node : plan.nodes) {
      for (const Edge& edge : node.inputs) ++readers_[edge.from];
    }
  }

  std::string Print() {
    text_ = fmt::format("== Optimized Execution Plan ({}) ==\n",
                        plan_.streaming ? "streaming" : "batch");
    for (int node = 0; node < std::ssize(plan_.nodes); ++node) {
      if (readers_[node] == 0) PrintNode(node, "", "");
    }
    return text_;
  }

 private:
  void PrintNode(int index, const std::string& lead, const std::string& indent) {
    const PlanNode& node = plan_.nodes[index];
    if (!printed_.insert(index).second) {
      text_ += fmt::format("{}Reuse #{}\n", lead, index);
      return;
    }
    text_ += fmt::format("{}{}{}{}\n", lead, node.description, node.retracts ? " [updating]" : "",
                         readers_[index] > 1 ? fmt::format(" [shared as #{}]", index) : "");
    for (const Edge& edge : node.inputs) {
      const bool last = &edge == &node.inputs.back();
      std::string child_lead = indent + (last ? "+- " : ":- ");
      std::string child_indent = indent + (last ? "   " : ":  ");
      if (const std::string exchange = ExchangeOf(node, edge); !exchange.empty()) {
        text_ += fmt::format("{}Exchange({})\n", child_lead, exchange);
        child_lead = child_indent + "+- ";
        child_indent += "   ";
      }
      PrintNode(edge.from, child_lead, child_indent);
    }
  }

  std::string ExchangeOf(const PlanNode& node, const Edge& edge) const {
    if (edge.keys.empty()) return node.parallelism == 1 ? "single" : "";
    return fmt::format("hash: {}",
                       fmt::join(NamesOf(Pick(plan_.nodes[edge.from].schema, edge.keys)), ", "));
  }

  const CompiledPlan& plan_;
  std::vector<int> readers_;
  std::set<int> printed_;
  std::string text_;
};

}  // namespace

std::string ExplainPlan(const CompiledPlan& plan) { return PlanPrinter(plan).Print(); }

}  // namespace moulin
