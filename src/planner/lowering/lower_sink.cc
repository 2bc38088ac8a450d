#include <algorithm>

#include "plan/settings.h"
#include "planner/inference.h"
#include "planner/lowering/lowering.h"

namespace moulin {
namespace {

InputLayout LayoutOf(const ExprList& columns) {
  InputLayout layout;
  for (const ExprPtr& column : columns) layout.Append(column);
  return layout;
}

bool HasLengthLimit(const Type& type) {
  return (type.IsString() || type.IsBinary()) && type.length() < Type::kMaxLength;
}

ExprPtr BreaksLength(const ExprPtr& value, const Type& type) {
  const bool fixed = type.Is(TypeId::kChar) || type.Is(TypeId::kBinary);
  const ExprPtr length =
      type.IsString()
          ? MakeCall("CHAR_LENGTH", {value})
          : MakeCall(
                "CHAR_LENGTH",
                {MakeCall("DECODE", {value, MakeLiteral(Value("ISO-8859-1"), Type::String())})});
  return MakeCall(fixed ? "<>" : ">", {length, BigIntLiteral(type.length())});
}

}  // namespace

Flow Lowering::EnforceConstraints(Flow flow, const logical::Sink& sink, const ExprList& columns,
                                  bool retracts) {
  const bool drops_nulls = settings::kNotNullEnforcer.Get(planning_.settings) == "drop";
  const bool checks_lengths = settings::kTypeLengthEnforcer.Get(planning_.settings) == "error";
  const std::string table = sink.use->name.ToString();
  InputLayout layout = LayoutOf(columns);
  ConstraintsSpec spec;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Field& field = sink.schema[i];
    const ExprPtr value = MakeColumn(columns[i]->index, columns[i]->type.Nullable());
    if (!field.type.nullable() && drops_nulls) {
      flow = builder_.Filter(flow, MakeCall("IS NOT NULL", {value}), layout.ids());
    } else if (!field.type.nullable()) {
      spec.violations.push_back(layout.Bind(MakeCall("IS NULL", {value})));
      spec.messages.push_back(
          fmt::format("Column '{}' of {} is NOT NULL, but a row has NULL there. Set '{}' to 'drop' "
                      "to leave such rows out.",
                      field.name, table, settings::kNotNullEnforcer.key));
    }
    if (checks_lengths && HasLengthLimit(field.type)) {
      spec.violations.push_back(layout.Bind(BreaksLength(value, field.type)));
      spec.messages.push_back(
          fmt::format("Column '{}' of {} is {}, but a row has a value of another length there.",
                      field.name, table, field.type));
    }
  }
  if (spec.violations.empty()) return flow;
  return builder_.Add({spec, {builder_.Forward(flow, layout)}, "Constraints", columns, retracts});
}

Flow Lowering::ToUpserts(const Flow& flow, const logical::Sink& sink, const Rel& input,
                         const ExprList& columns) {
  ExprList keys;
  ColumnSet key_sources;
  for (const std::string& name : sink.use->table.primary_key) {
    const int position = FindField(sink.schema, name).value();
    keys.push_back(columns[position]);
    if (sink.values[position]->IsColumn()) key_sources.insert(sink.values[position]->index);
  }
  // If the sink's key settles the query's, then all changes to one of its keys came by one way.
  const bool in_order = input.key && std::ranges::includes(key_sources, *input.key);
  const std::string choice = settings::kUpsertMaterialize.Get(planning_.settings);
  const bool reorder = input.retracts && (choice == "force" || (choice == "auto" && !in_order));
  InputLayout layout = LayoutOf(columns);
  const PlanInput by_key = builder_.Distribute(flow, layout, keys);
  return builder_.Add({UpsertSpec{layout.Add(keys), reorder, TtlMillis()},
                       {by_key},
                       fmt::format("Upsert(key: {}{})", planning_.Text(keys),
                                   reorder ? "; puts updates in order" : ""),
                       columns,
                       true,
                       reorder ? std::optional(StateOf({by_key})) : std::nullopt});
}

Flow Lowering::LowerNode(const logical::Sink& sink, const Rel& rel, const ColumnSet& /*wanted*/) {
  Assignments values;
  ExprList columns;
  for (size_t i = 0; i < sink.values.size(); ++i) {
    values.push_back(planning_.Assign(sink.values[i], sink.schema[i].name));
    columns.push_back(RefTo(values.back()));
  }
  Flow flow =
      builder_.Extend(Lower(rel.input(), ColumnsOf(sink.values)), values, ColumnsOf(columns));
  InputLayout layout = LayoutOf(columns);
  if (!sink.use) {
    builder_.AddSink(ResultSpec{}, builder_.Distribute(flow, layout, {}), "", 0);
    return {};
  }

  const std::string table = sink.use->name.ToString();
  const Changelog accepted =
      planning_.connectors.MakeSink(*sink.use, sink.request)->accepted_changelog();
  const bool forced = accepted == Changelog::kRetract && rel.input().retracts &&
                      settings::kUpsertMaterialize.Get(planning_.settings) == "force";
  const bool by_key =
      (accepted == Changelog::kUpsert || forced) && !sink.use->table.primary_key.empty();
  if (rel.input().retracts && accepted != Changelog::kRetract && !by_key) {
    throw UserError(
        "Table {} takes only inserts, but this query updates or deletes its rows. Aggregate by a "
        "window, "
        "or run it with 'execution.runtime-mode' = 'batch'.",
        table);
  }
  flow = EnforceConstraints(flow, sink, columns, rel.input().retracts);
  if (by_key) flow = ToUpserts(flow, sink, rel.input(), columns);
  builder_.AddSink(SinkSpec{*sink.use, sink.request}, builder_.Forward(flow, layout), table,
                   ParallelismOption(settings::kSinkParallelism, sink.engine_options));
  return {};
}

}  // namespace moulin
