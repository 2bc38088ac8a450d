#include "expr/evaluator.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "data/row_codec.h"
#include "expr/function.h"

namespace moulin {
namespace {

// Equal subexpressions are one node.
struct Node {
  ExprPtr expr;
  std::vector<int> inputs;
  Kernel kernel;
  bool trivial = true;
  Column repeated;  // a literal, as many times as the longest batch so far needed
};

const Function& FunctionOf(const Expr& call) {
  const Function* function = FindFunction(call.function);
  if (function == nullptr || function->compile == nullptr) {
    throw UserError("This release of Moulin can't compute the function {}.", call.function);
  }
  return *function;
}

// Some rows of a batch, and the nodes that have been computed on them.
class Scope {
 public:
  Scope(std::vector<Node>& nodes, const Batch& input)
      : nodes_(nodes), input_(input), rows_(input.rows) {}
  Scope(Scope& parent, RowSpan positions)
      : nodes_(parent.nodes_),
        input_(parent.input_),
        rows_(static_cast<int>(positions.size())),
        parent_(&parent),
        positions_(positions) {}

  // The reference lasts as long as the scope.
  const Column& Get(int id) {
    if (const auto found = computed_.find(id); found != computed_.end()) return found->second;
    Column column = Compute(id);
    return computed_.emplace(id, std::move(column)).first->second;
  }

 private:
  class NodeArguments final : public Arguments {
   public:
    NodeArguments(Scope& scope, const Node& node) : scope_(scope), inputs_(node.inputs) {}
    int rows() const override { return scope_.rows_; }
    size_t size() const override { return inputs_.size(); }
    const Column& operator[](size_t index) override { return scope_.Get(inputs_[index]); }
    Column On(size_t index, RowSpan positions) override {
      if (std::ssize(positions) == rows()) return (*this)[index];
      return Scope(scope_, positions).Get(inputs_[index]);
    }
    bool IsTrivial(size_t index) const override {
      return scope_.nodes_[inputs_[index]].trivial || scope_.computed_.contains(inputs_[index]);
    }

   private:
    Scope& scope_;
    const std::vector<int>& inputs_;
  };

  bool Knows(int id) const {
    return computed_.contains(id) || (parent_ != nullptr && parent_->Knows(id));
  }

  Column Compute(int id) {
    Node& node = nodes_[id];
    const Expr& expr = *node.expr;
    if (expr.IsLiteral()) {
      if (node.repeated.size() < rows_ || node.repeated.size() == 0) {
        node.repeated = Repeat(expr.type, expr.value, rows_);
      }
      return node.repeated.Slice(0, rows_);
    }
    if (rows_ == 0) return Column::Nulls(expr.type, 0);
    // A field is picked out before its rows are, so that its siblings are not copied.
    const bool is_input = node.trivial && expr.kind != Expr::Kind::kCall;
    if (parent_ != nullptr && (is_input || parent_->Knows(id))) {
      return Take(parent_->Get(id), positions_);
    }
    if (expr.IsColumn()) return input_.columns[expr.index];
    if (expr.kind == Expr::Kind::kField) return Get(node.inputs[0]).Field(expr.index);
    NodeArguments arguments(*this, node);
    return node.kernel(arguments);
  }

  std::vector<Node>& nodes_;
  const Batch& input_;
  const int rows_;
  Scope* const parent_ = nullptr;
  const RowSpan positions_;
  std::unordered_map<int, Column> computed_;
};

class Compiler {
 public:
  Compiler(std::vector<Node>& nodes, const EvalContext& context)
      : nodes_(nodes), context_(context) {}

  int Add(const ExprPtr& expr) {
    if (const auto found = by_address_.find(expr); found != by_address_.end()) return found->second;
    Node node = {expr};
    for (const ExprPtr& arg : expr->args) node.inputs.push_back(Add(arg));
    const auto [entry, is_new] = by_key_.try_emplace(KeyOf(node), nodes_.size());
    if (is_new) nodes_.push_back(Compiled(std::move(node)));
    return by_address_[expr] = entry->second;
  }

 private:
  std::string KeyOf(const Node& node) const {
    const Expr& expr = *node.expr;
    std::string key = fmt::format("{} {} {} {} {}:", static_cast<int>(expr.kind), expr.function,
                                  expr.index, expr.type, fmt::join(node.inputs, ","));
    if (expr.IsLiteral()) {
      const Column value = Repeat(expr.type, expr.value, 1);
      key += EncodeRows({&value, 1}, 1).BytesAt(0);
    } else if (expr.kind == Expr::Kind::kCall && !FunctionOf(expr).deterministic) {
      key += std::to_string(nodes_.size());  // two calls of RAND() are two values
    }
    return key;
  }

  Node Compiled(Node node) const {
    const Expr& expr = *node.expr;
    node.trivial = std::ranges::all_of(node.inputs, [&](int id) { return nodes_[id].trivial; });
    if (expr.kind == Expr::Kind::kCall) {
      const Function& function = FunctionOf(expr);
      node.kernel = function.compile(expr, context_);
      node.trivial = node.trivial && function.is_trivial != nullptr && function.is_trivial(expr);
    }
    return node;
  }

  std::vector<Node>& nodes_;
  const EvalContext& context_;
  std::unordered_map<ExprPtr, int> by_address_;
  std::unordered_map<std::string, int> by_key_;
};

class Folder {
 public:
  explicit Folder(const EvalContext& context) : context_(context) {}

  ExprPtr Fold(const ExprPtr& expr) {
    if (expr->IsColumn() || expr->IsLiteral()) return expr;
    if (const auto found = folded_.find(expr); found != folded_.end()) return found->second;
    Expr copy = *expr;
    for (ExprPtr& arg : copy.args) arg = Fold(arg);
    const ExprPtr folded = copy.args == expr->args ? expr : std::make_shared<Expr>(std::move(copy));
    return folded_[expr] = IsConstant(*folded) ? Computed(folded) : folded;
  }

 private:
  static bool IsConstant(const Expr& expr) {
    return std::ranges::all_of(expr.args, &Expr::IsLiteral) && IsDeterministic(expr);
  }

  ExprPtr Computed(const ExprPtr& expr) const {
    try {
      std::vector<Node> nodes;
      const int root = Compiler(nodes, context_).Add(expr);
      const Batch one_row = {.rows = 1};
      Value value = ValueAt(Scope(nodes, one_row).Get(root), 0);
      return std::make_shared<Expr>(
          Expr{.kind = Expr::Kind::kLiteral, .type = expr->type, .value = std::move(value)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      return expr;
    }
  }

  const EvalContext& context_;
  std::unordered_map<ExprPtr, ExprPtr> folded_;
};

}  // namespace

std::vector<Column> Arguments::All() {
  std::vector<Column> columns;
  for (size_t i = 0; i < size(); ++i) columns.push_back((*this)[i]);
  return columns;
}

Buffer Arguments::Validity() {
  Buffer validity;
  for (size_t i = 0; i < size(); ++i) {
    validity = IntersectValidity(validity, (*this)[i].validity(), rows());
  }
  return validity;
}

class Evaluator::Program {
 public:
  std::vector<Node> nodes;
  std::vector<int> roots;
};

Evaluator::Evaluator(const ExprList& exprs, const EvalContext& context)
    : program_(std::make_unique<Program>()) {
  Folder folder(context);
  Compiler compiler(program_->nodes, context);
  for (const ExprPtr& expr : exprs) program_->roots.push_back(compiler.Add(folder.Fold(expr)));
}

Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

std::vector<Column> Evaluator::Evaluate(const Batch& input) {
  Scope scope(program_->nodes, input);
  std::vector<Column> columns;
  columns.reserve(program_->roots.size());
  for (const int root : program_->roots) columns.push_back(scope.Get(root));
  return columns;
}

ExprPtr FoldConstants(const ExprPtr& expr, const EvalContext& context) {
  return Folder(context).Fold(expr);
}

}  // namespace moulin
