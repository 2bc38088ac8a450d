#include "planner/binder/insert_binder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "plan/settings.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/table_binder.h"

namespace moulin {
namespace {

int PositionOf(const sql::Identifier& name, const logical::Sink& sink) {
  if (const std::optional<int> position = FindField(sink.schema, name.text)) return *position;
  if (sink.use->table.FindColumn(name.text) != nullptr)
    throw UserError("Column '{}' is not stored, so it can't be written.", name.text).At(name.span);
  throw UserError("Table {} has no column '{}'.{}", sink.use->name.ToString(), name.text,
                  DidYouMean(name.text, NamesOf(sink.schema)))
      .At(name.span);
}

void BindPartition(const sql::PartitionSpec& partition, const Binding& binding,
                   logical::Sink& sink) {
  const Scope no_columns;
  ExpressionBinder binder(binding, no_columns);
  for (const sql::PartitionValue& part : partition) {
    const int position = PositionOf(part.column, sink);
    if (std::ranges::count(sink.use->table.partitioning, part.column.text,
                           &PartitionField::column) == 0) {
      throw UserError("The table is not partitioned by '{}'.", part.column.text)
          .At(part.column.span);
    }
    if (!part.value) continue;
    const Type& type = sink.schema[position].type;
    const ExprPtr value =
        AtSpan(part.value->span, [&] { return MakeCast(binder.Bind(*part.value), type); });
    sink.values[position] = value;
    const Column computed = AtSpan(part.value->span, [&] {
      return Evaluator({value}, binding.planning.eval()).Evaluate({.rows = 1})[0];
    });
    if (computed.IsNull(0))
      throw UserError("A partition's value can't be NULL.").At(part.value->span);
    const std::string text(DisplayText(computed, type, binding.planning.eval()).BytesAt(0));
    sink.request.static_partition[part.column.text] =
        type.Is(TypeId::kBoolean) ? ToLower(text) : text;
  }
}

bool IsLiteral(const ExprPtr& value, const Rel& query) {
  const auto* extend = query.As<logical::Extend>();
  if (extend == nullptr || !value->IsColumn()) return value->IsLiteral();
  const auto made = std::ranges::find(extend->columns, value->index, &Assignment::id);
  return made != extend->columns.end() && made->value->IsLiteral();
}

ExprPtr Assign(const ExprPtr& value, const Rel& query, const Field& column,
               const Planning& planning) {
  if (!CanAssign(value->type, column.type)) {
    throw UserError("Column '{0}' is {1}, but the query gives {2} for it. Write CAST(… AS {1}).",
                    column.name, column.type.Nullable(), value->type.Nullable());
  }
  const bool has_length = (value->type.IsString() && column.type.IsString()) ||
                          (value->type.IsBinary() && column.type.IsBinary());
  if (has_length && settings::kTypeLengthEnforcer.Get(planning.settings) == "trim_pad") {
    // A value that already has the column's type may still be of another length.
    return Coerce(Coerce(value, column.type.IsString() ? Type::String() : Type::Bytes()),
                  column.type);
  }
  // Flink pads a literal as it plans, whatever its casts do as they run.
  const bool is_short_literal = IsLiteral(value, query) && value->type.Is(TypeId::kChar) &&
                                value->type.length() < column.type.length();
  const bool keeps_length =
      settings::kLegacyCast.Get(planning.settings) == "enabled" && !is_short_literal;
  return has_length && keeps_length ? value : Coerce(value, column.type);
}

}  // namespace

RelPtr BindInsert(const sql::Insert& insert, const Binding& binding) {
  Planning& planning = binding.planning;
  const Span table_span = {insert.table[0].span.begin, insert.table.back().span.end};
  const TableName name = Qualify(insert.table, binding.current);
  const TableDefinition table =
      AtSpan(table_span, [&] { return planning.catalogs.GetTable(name); });
  if (table.view)
    throw UserError("'{}' is a view, so it can't be written.", name.table).At(table_span);
  logical::Sink sink{.request = {.overwrite = insert.overwrite}, .schema = table.WrittenSchema()};
  sink.use = UseTable(name, table, insert.hints, planning, sink.engine_options);
  sink.values.resize(sink.schema.size());
  BindPartition(insert.partition, binding, sink);

  std::vector<int> targets;
  for (const sql::Identifier& column : insert.columns) {
    const int position = PositionOf(column, sink);
    if (sink.values[position] || std::ranges::count(targets, position) > 0)
      throw UserError("Column '{}' is given twice.", column.text).At(column.span);
    targets.push_back(position);
  }
  for (int position = 0; insert.columns.empty() && position < std::ssize(sink.values); ++position) {
    if (!sink.values[position]) targets.push_back(position);
  }
  const Relation query = BindQuery(*insert.query, binding, /*keep_order=*/true);
  if (query.columns.size() != targets.size()) {
    throw UserError("The query gives {} columns, but {} takes {}: {}.", query.columns.size(),
                    name.table, targets.size(),
                    fmt::join(NamesOf(Pick(sink.schema, targets)), ", "))
        .At(insert.query->span);
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    sink.values[targets[i]] = AtSpan(insert.query->span, [&] {
      return Assign(query.columns[i].value, *query.rel, sink.schema[targets[i]], planning);
    });
  }
  for (size_t i = 0; i < sink.values.size(); ++i) {
    if (sink.values[i]) continue;
    if (!sink.schema[i].type.nullable())
      throw UserError("Column '{}' is NOT NULL, so it must be given.", sink.schema[i].name)
          .At(table_span);
    sink.values[i] = MakeLiteral({}, sink.schema[i].type);
  }
  return planning.Make(sink, {query.rel}, table_span);
}

}  // namespace moulin
