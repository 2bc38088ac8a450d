#include <algorithm>

#include "planner/rules/rules.h"

namespace moulin {
namespace {

class FieldFlattener {
 public:
  explicit FieldFlattener(Planning& planning) : planning_(planning) {}

  RelPtr Flatten(const RelPtr& root) {
    FindRows(*root);
    if (fields_.empty()) return root;
    Rebuild(root);  // finds the fields, all of which the scans must know before they are rebuilt
    return Rebuild(root);
  }

 private:
  void FindRows(const Rel& rel) {
    for (const RelPtr& input : rel.inputs) FindRows(*input);
    if (const auto* scan = rel.As<logical::Scan>()) {
      for (const Assignment& column : scan->columns) {
        if (column.value->type.Is(TypeId::kRow)) fields_[column.id];
      }
    }
    // A row that is a key passes an aggregate, where columns made of its fields would not.
    if (const auto* aggregate = rel.As<logical::Aggregate>()) {
      for (const Assignment& key : aggregate->keys) grouped_.insert(key.id);
    }
  }

  ExprPtr ReplaceField(const ExprPtr& expr) {
    const Expr* row = expr.get();
    std::string path;
    for (; row->kind == Expr::Kind::kField; row = row->args[0].get())
      path += fmt::format("{}.", row->index);
    if (path.empty() || !row->IsColumn() || !fields_.contains(row->index) ||
        grouped_.contains(row->index))
      return nullptr;
    std::map<std::string, Assignment>& fields = fields_[row->index];
    if (!fields.contains(path)) fields.emplace(path, planning_.Assign(expr));
    return MakeColumn(fields.at(path).id, expr->type);
  }

  RelPtr Rebuild(const RelPtr& rel) {
    std::vector<RelPtr> inputs;
    for (const RelPtr& input : rel->inputs) inputs.push_back(Rebuild(input));
    logical::Node node = rel->node;
    ForEachExpr(node, [&](ExprPtr& expr) {
      expr = Rewrite(expr, [&](const ExprPtr& part) { return ReplaceField(part); });
    });
    if (auto* scan = std::get_if<logical::Scan>(&node)) {
      for (const Assignment& row : rel->As<logical::Scan>()->columns) {
        if (!fields_.contains(row.id)) continue;
        for (const auto& [path, field] : fields_[row.id])
          scan->columns.push_back({field.id, ReplaceColumns(field.value, {{row.id, row.value}})});
      }
    }
    return planning_.Make(node, inputs, rel->span);
  }

  Planning& planning_;
  std::map<int, std::map<std::string, Assignment>> fields_;  // by the row's id, and the path in it
  ColumnSet grouped_;
};

}  // namespace

RelPtr FlattenFields(const RelPtr& root, Planning& planning) {
  return FieldFlattener(planning).Flatten(root);
}

}  // namespace moulin
