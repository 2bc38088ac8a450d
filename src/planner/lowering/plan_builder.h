#pragma once

#include <map>
#include <set>
#include <string>

#include "plan/compiled_plan.h"
#include "planner/planning.h"

namespace moulin {

// The rows of a logical node, as a plan node plus a filter and a projection that are not yet
// applied. They gather until an operator needs its input, and then become one Calc.
struct Flow {
  int node = 0;
  ExprPtr condition;               // over the node's columns; may be null
  std::map<int, ExprPtr> columns;  // likewise, by column id
  // How the rows are spread over subtasks: all in one, or by these values, or in no known way.
  bool single = false;
  ExprList hashed_by;
};

// The columns of an operator's input, as values over column ids.
class InputLayout {
 public:
  InputLayout() = default;
  // Starts with the columns of `input` that are wanted above the operator.
  InputLayout(const Rel& input, const ColumnSet& wanted);

  const ExprList& values() const { return values_; }
  ColumnSet ids() const { return ColumnsOf(values_); }

  // Gives the position of a value, adding it unless it is there.
  int Add(const ExprPtr& value);
  std::vector<int> Add(const ExprList& values);
  // Adds a column even if it repeats another.
  void Append(const ExprPtr& value) { values_.push_back(value); }
  // Adds the columns that `expr` reads, and gives it over their positions. Null stays null.
  ExprPtr Bind(const ExprPtr& expr);

 private:
  ExprList values_;
};

// What an operator reads, ready to be connected.
struct PlanInput {
  Edge edge;
  Schema schema;
  bool single = false;
  bool gathers = false;  // whether it takes an exchange to make it single
  ExprList hashed_by;
};

// Collects the nodes of a compiled plan. Nodes that would do the same work are made once.
class PlanBuilder {
 public:
  explicit PlanBuilder(Planning& planning) : planning_(planning) {}

  // The rows as they lie.
  PlanInput Forward(const Flow& flow, const InputLayout& layout);
  // The rows brought together by `keys`, which are in the layout; with none, all in one subtask.
  PlanInput Distribute(const Flow& flow, InputLayout& layout, const ExprList& keys);

  struct Step {
    NodeSpec spec;
    std::vector<PlanInput> inputs;
    std::string description;
    // The node's output, as plain columns where it has ids for them.
    ExprList columns;
    bool retracts = false;
    // For a node with state: all that its meaning depends on, beyond the description.
    std::optional<std::string> state;
  };
  Flow Add(Step step);
  // Returns its node.
  int AddSink(NodeSpec spec, const PlanInput& input, const std::string& name, int parallelism,
              std::string_view note = "");

  // Has the node deal with the table's bad records as its 'error-handling.*' options say.
  void HandleErrors(int node, const TableName& table, const OptionMap& engine_options);
  // The tables that such records are to be logged to, as those options name them.
  std::vector<std::string> ErrorTargets() const;

  // Each table has one source in the job, which gains the columns that each of its scans wants.
  Flow Read(const logical::Scan& scan, const ColumnSet& wanted);

  // Adds a filter or columns, first applying what has gathered if they can't be merged with it.
  Flow Filter(Flow flow, const ExprPtr& condition, const ColumnSet& wanted);
  Flow Extend(Flow flow, const Assignments& columns, const ColumnSet& wanted);

  CompiledPlan Finish();

 private:
  int Append(PlanNode node, const std::string& uid);
  int AppendOnce(PlanNode node, const std::string& uid);
  Flow ReadRejected(const logical::Scan& scan);
  Schema SchemaOf(const ExprList& values) const;
  Flow MakeRoomFor(Flow flow, const ExprList& exprs, ColumnSet wanted);

  Planning& planning_;
  std::vector<PlanNode> nodes_;
  std::map<std::string, int> by_fingerprint_;
  std::set<std::string> uids_;
  std::map<std::string, std::set<int>> logging_nodes_;  // by target
};

// A table's own parallelism, as PlanNode holds it.
int ParallelismOption(const Option<int64_t>& option, const OptionMap& options);

// The names and types of inputs, for Step::state.
std::string StateOf(const std::vector<PlanInput>& inputs);

}  // namespace moulin
