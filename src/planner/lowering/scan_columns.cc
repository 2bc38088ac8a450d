#include "planner/lowering/scan_columns.h"

#include <fmt/ranges.h>

#include <map>

#include "expr/rewrite.h"

namespace moulin {
namespace {

// What is used of a column or a field.
struct Use {
  Type type;
  bool whole = false;
  std::map<int, Use> fields;

  int PositionOf(int field) const {
    return whole ? field : static_cast<int>(std::distance(fields.begin(), fields.find(field)));
  }

  Type Pruned() const {
    if (whole) return type;
    Schema kept;
    for (const auto& [index, use] : fields)
      kept.push_back({type.fields()[index].name, use.Pruned()});
    return type.WithFields(kept);
  }
};

bool IsPath(const Expr& expr) {
  return expr.IsColumn() || (expr.kind == Expr::Kind::kField && IsPath(*expr.args[0]));
}

Use& UseOf(const Expr& path, Use& table) {
  Use& use = (path.IsColumn() ? table : UseOf(*path.args[0], table)).fields[path.index];
  use.type = path.IsColumn() ? path.type : path.args[0]->type.fields()[path.index].type;
  return use;
}

// Within a value that is read whole, everything is.
void SpreadWhole(Use& use) {
  for (auto& [index, field] : use.fields) {
    field.whole |= use.whole;
    SpreadWhole(field);
  }
}

ExprPtr OverRead(const Expr& path, Use& table) {
  if (path.IsColumn()) return MakeColumn(table.PositionOf(path.index), UseOf(path, table).Pruned());
  return MakeField(OverRead(*path.args[0], table),
                   UseOf(*path.args[0], table).PositionOf(path.index));
}

void ListLeaves(const std::string& path, const Type& type, std::vector<std::string>& leaves) {
  if (!type.Is(TypeId::kRow)) return leaves.push_back(path);
  for (const Field& field : type.fields()) ListLeaves(path + "." + field.name, field.type, leaves);
}

}  // namespace

void ChooseReadColumns(ScanSpec& scan) {
  Use table;
  const auto rewrite_paths = [&](const std::function<ExprPtr(const ExprPtr&)>& replace) {
    for (ExprList* exprs : {&scan.projection, &scan.request.filters}) {
      for (ExprPtr& expr : *exprs)
        expr = Rewrite(
            expr, [&](const ExprPtr& part) { return IsPath(*part) ? replace(part) : nullptr; });
    }
  };
  rewrite_paths([&](const ExprPtr& path) {
    UseOf(*path, table).whole = true;
    return path;
  });
  SpreadWhole(table);
  rewrite_paths([&](const ExprPtr& path) { return OverRead(*path, table); });
  for (const auto& [position, use] : table.fields)
    scan.request.columns.push_back({scan.use.table.columns[position].name, use.Pruned()});
}

std::string DescribeScan(const ScanSpec& scan, const Schema& output) {
  std::vector<std::string> leaves;
  for (const Field& column : scan.request.columns) ListLeaves(column.name, column.type, leaves);
  std::string text =
      fmt::format("Scan({}; read: {}", scan.use.name.ToString(), fmt::join(leaves, ", "));
  if (const ExprPtr filter = Conjunction(scan.request.filters))
    text += "; filter: " + ToString(*filter, NamesOf(scan.request.columns));
  if (scan.request.limit) text += fmt::format("; limit: {}", *scan.request.limit);
  if (scan.watermark) text += "; watermark: " + ToString(*scan.watermark, NamesOf(output));
  return text + ")";
}

}  // namespace moulin
