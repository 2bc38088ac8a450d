#include <algorithm>

#include "plan/settings.h"
#include "planner/inference.h"
#include "planner/lowering/lowering.h"

namespace moulin {
namespace {

// What the input must give: its part of `wanted`, and what `exprs` read.
ColumnSet WantedOf(const Rel& input, const ColumnSet& wanted, const ExprList& exprs) {
  ColumnSet ids = ColumnsOf(exprs);
  std::ranges::set_intersection(wanted, input.output_ids, std::inserter(ids, ids.end()));
  return ids;
}

std::vector<int> WantedPositions(const Attributes& columns, const ColumnSet& wanted) {
  std::vector<int> positions = Sequence(columns.size());
  std::erase_if(positions, [&](int position) { return !wanted.contains(columns[position].id); });
  return positions;
}

}  // namespace

Flow Lowering::Lower(const Rel& rel, const ColumnSet& wanted) {
  const auto lower = [&] {
    return std::visit([&](const auto& node) { return LowerNode(node, rel, wanted); }, rel.node);
  };
  return rel.span.end > 0 ? AtSpan(rel.span, lower) : lower();
}

PlanInput Lowering::LowerInput(const Rel& input, InputLayout& layout, const ExprList& keys) {
  layout.Add(keys);
  return builder_.Distribute(Lower(input, layout.ids()), layout, keys);
}

int64_t Lowering::TtlMillis(std::optional<int64_t> hinted) const {
  return planning_.streaming()
             ? hinted.value_or(settings::kStateTtl.Get(planning_.settings).count())
             : 0;
}

Flow Lowering::LowerNode(const logical::Scan& scan, const Rel& /*rel*/, const ColumnSet& wanted) {
  return builder_.Read(scan, wanted);
}

Flow Lowering::LowerNode(const logical::OneRow& /*node*/, const Rel& /*rel*/,
                         const ColumnSet& /*wanted*/) {
  return builder_.Add({.spec = OneRowSpec{}, .description = "OneRow", .state = ""});
}

Flow Lowering::LowerNode(const logical::Filter& filter, const Rel& rel, const ColumnSet& wanted) {
  return builder_.Filter(Lower(rel.input(), WantedOf(rel.input(), wanted, {filter.condition})),
                         filter.condition, wanted);
}

Flow Lowering::LowerNode(const logical::Extend& extend, const Rel& rel, const ColumnSet& wanted) {
  Assignments columns = extend.columns;
  std::erase_if(columns, [&](const Assignment& column) { return !wanted.contains(column.id); });
  return builder_.Extend(Lower(rel.input(), WantedOf(rel.input(), wanted, ValuesOf(columns))),
                         columns, wanted);
}

Flow Lowering::LowerNode(const logical::Expand& expand, const Rel& rel, const ColumnSet& wanted) {
  InputLayout layout(rel.input(), wanted);
  ExprList columns = layout.values();
  const std::vector<int> added = WantedPositions(expand.columns, wanted);
  ExpandSpec spec;
  for (const ExprList& alternative : expand.alternatives) {
    ExprList& projection = spec.projections.emplace_back(columns);
    std::ranges::copy(Pick(alternative, added), std::back_inserter(projection));
    for (ExprPtr& value : projection) value = layout.Bind(value);
  }
  std::ranges::copy(RefsTo(Pick(expand.columns, added)), std::back_inserter(columns));
  const PlanInput input = builder_.Forward(Lower(rel.input(), layout.ids()), layout);
  const bool is_values = rel.input().As<logical::OneRow>() != nullptr;
  return builder_.Add(
      {spec,
       {input},
       fmt::format("{}({} rows)", is_values ? "Values" : "Expand", spec.projections.size()),
       columns,
       rel.retracts});
}

Flow Lowering::LowerNode(const logical::Union& node, const Rel& rel, const ColumnSet& wanted) {
  const std::vector<int> positions = WantedPositions(node.columns, wanted);
  const ExprList columns = RefsTo(Pick(node.columns, positions));
  CalcSpec spec;
  for (const ExprPtr& column : columns)
    spec.projection.push_back(MakeColumn(static_cast<int>(spec.projection.size()), column->type));
  std::vector<PlanInput> inputs;
  for (size_t i = 0; i < rel.inputs.size(); ++i) {
    InputLayout layout;
    for (const ExprPtr& value : Pick(node.sources[i], positions)) layout.Append(value);
    inputs.push_back(builder_.Forward(Lower(rel.input(i), layout.ids()), layout));
    inputs.back().hashed_by.clear();
  }
  return builder_.Add({spec, inputs, "Union", columns, rel.retracts});
}

Flow Lowering::LowerNode(const logical::Unnest& unnest, const Rel& rel, const ColumnSet& wanted) {
  InputLayout layout(rel.input(), wanted);
  ExprList columns = layout.values();
  const UnnestSpec spec{Sequence(columns.size()), layout.Add(unnest.collection), unnest.outer};
  columns.insert(columns.end(), {unnest.item.Ref(), unnest.position.Ref()});
  const PlanInput input = builder_.Forward(Lower(rel.input(), layout.ids()), layout);
  const char* name = unnest.collection->type.IsNested() ? "Unnest" : "Repeat";
  return builder_.Add({spec,
                       {input},
                       fmt::format("{}({})", name, planning_.Text(unnest.collection)),
                       columns,
                       rel.retracts});
}

Flow Lowering::LowerNode(const logical::Normalize& normalize, const Rel& rel,
                         const ColumnSet& wanted) {
  InputLayout layout(rel.input(), wanted);
  const PlanInput input = LowerInput(rel.input(), layout, normalize.keys);
  return builder_.Add({NormalizeSpec{layout.Add(normalize.keys), TtlMillis()},
                       {input},
                       fmt::format("Normalize(key: {})", planning_.Text(normalize.keys)),
                       layout.values(),
                       true,
                       StateOf({input})});
}

}  // namespace moulin
