#include "planner/binder/query_binder.h"

#include <algorithm>

#include "planner/binder/expression_binder.h"

namespace moulin {
namespace {

using SetKind = sql::SetOperation::Kind;

// The type that each column of the rows has in common.
Attributes CommonColumns(const std::vector<ExprList>& rows, const std::vector<std::string>& names,
                         Planning& planning) {
  Attributes columns;
  for (size_t i = 0; i < names.size(); ++i) {
    std::vector<Type> types;
    for (const ExprList& row : rows) {
      if (row.size() != names.size())
        throw UserError("One part has {} columns, and another has {}.", names.size(), row.size());
      types.push_back(row[i]->type);
    }
    columns.push_back(planning.NewColumn(names[i], CommonType(types)));
  }
  return columns;
}

std::vector<ExprList> CoerceRows(std::vector<ExprList> rows, const Attributes& columns) {
  for (ExprList& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = Coerce(row[i], columns[i].type);
  }
  return rows;
}

Relation Named(RelPtr rel, const Attributes& columns, const Planning& planning) {
  Relation relation{std::move(rel)};
  for (const Attribute& column : columns)
    relation.columns.push_back({{}, planning.NameOf(column.id), column.Ref()});
  return relation;
}

Relation BindValues(const sql::Values& values, const Binding& binding) {
  Planning& planning = binding.planning;
  const Scope scope{.outer = binding.outer};
  ExpressionBinder binder(binding, scope);
  std::vector<ExprList> rows;
  for (const sql::Expressions& row : values.rows) rows.push_back(binder.Bind(row));
  std::vector<std::string> names;
  while (names.size() < rows[0].size()) names.push_back(fmt::format("EXPR${}", names.size()));
  const Attributes columns = CommonColumns(rows, names, planning);
  RelPtr rel = planning.Make(logical::OneRow{});
  for (const ExprList& row : rows) rel = binder.subqueries().Attach(rel, row);
  return Named(planning.Make(logical::Expand{columns, CoerceRows(rows, columns)}, {rel}), columns,
               planning);
}

Relation UnionAll(const std::vector<Relation>& parts, Planning& planning) {
  std::vector<ExprList> rows;
  std::vector<RelPtr> inputs;
  for (const Relation& part : parts) {
    rows.push_back(part.Values());
    inputs.push_back(part.rel);
  }
  const Attributes columns = CommonColumns(rows, NamesOf(parts[0].UniqueSchema()), planning);
  return Named(planning.Make(logical::Union{columns, CoerceRows(rows, columns)}, inputs), columns,
               planning);
}

// Counts each row on both sides, and repeats it as often as the two counts say.
Relation IntersectOrExcept(const sql::SetOperation& operation, std::vector<Relation> sides,
                           Planning& planning) {
  for (size_t side = 0; side < 2; ++side) {
    sides[side].columns.push_back({{}, "is_left", MakeLiteral(Value(side == 0), Type::Boolean())});
  }
  Relation result = UnionAll(sides, planning);
  const ExprPtr is_left = result.columns.back().value;
  result.columns.pop_back();
  logical::Aggregate counts;
  for (const ExprPtr& value : result.Values()) counts.keys.push_back({value->index, value});
  counts.calls.push_back(
      {planning.NewColumn("left_count", Type::BigInt().NotNull()), "COUNT", {}, is_left});
  counts.calls.push_back({planning.NewColumn("right_count", Type::BigInt().NotNull()),
                          "COUNT",
                          {},
                          MakeCall("NOT", {is_left})});
  const ExprPtr left = counts.calls[0].result.Ref();
  const ExprPtr right = counts.calls[1].result.Ref();
  const ExprPtr copies = operation.kind == SetKind::kIntersect
                             ? MakeCall("CASE", {MakeCall("<", {left, right}), left, right})
                             : MakeCall("-", {left, right});
  const logical::Unnest repeat{copies, planning.NewColumn("item", Type::BigInt()),
                               planning.NewColumn("copy", Type::Int())};
  result.rel = planning.Make(repeat, {planning.Make(counts, {result.rel})});
  return result;
}

Relation SemiOrAntiJoin(JoinKind kind, const std::vector<Relation>& sides, Planning& planning) {
  const std::vector<ExprList> given = {sides[0].Values(), sides[1].Values()};
  const std::vector<ExprList> values =
      CoerceRows(given, CommonColumns(given, NamesOf(sides[0].UniqueSchema()), planning));
  Relation result = sides[0];
  ExprList terms;
  for (size_t i = 0; i < values[0].size(); ++i) {
    terms.push_back(MakeCall("IS NOT DISTINCT FROM", {values[0][i], values[1][i]}));
    result.columns[i].value = values[0][i];
  }
  result.rel = planning.Join(kind, sides[0].rel, sides[1].rel, terms);
  return Distinct(Materialize(result, planning), planning);
}

// A chain of UNIONs becomes one, so that its length doesn't deepen the plan.
void CollectParts(const sql::SetOperation& operation, const Binding& binding,
                  std::vector<Relation>& parts) {
  const sql::Query& left = *operation.left;
  const auto* chained = std::get_if<sql::SetOperation>(&left.body);
  const bool bare = left.with.empty() && left.order_by.empty() && !left.limit && !left.offset;
  if (chained != nullptr && bare && operation.kind == SetKind::kUnion &&
      chained->kind == SetKind::kUnion && chained->all == operation.all) {
    CollectParts(*chained, binding, parts);
  } else {
    parts.push_back(BindQuery(left, binding));
  }
  parts.push_back(BindQuery(*operation.right, binding));
  if (parts.back().columns.size() != parts[0].columns.size()) {
    throw UserError("This query has {} columns, but the one before it has {}.",
                    parts.back().columns.size(), parts[0].columns.size())
        .At(operation.right->span);
  }
}

Relation BindSetOperation(const sql::SetOperation& operation, const Binding& binding) {
  Planning& planning = binding.planning;
  std::vector<Relation> parts;
  CollectParts(operation, binding, parts);
  if (operation.kind == SetKind::kUnion) {
    const Relation all = UnionAll(parts, planning);
    return operation.all ? all : Distinct(all, planning);
  }
  if (operation.all) return IntersectOrExcept(operation, std::move(parts), planning);
  return SemiOrAntiJoin(operation.kind == SetKind::kIntersect ? JoinKind::kSemi : JoinKind::kAnti,
                        parts, planning);
}

Relation BindBody(const sql::Query& query, const Binding& binding, bool keep_order) {
  if (const auto* select = std::get_if<sql::Select>(&query.body))
    return BindSelect(*select, query, binding, keep_order);
  Relation relation;
  if (const auto* values = std::get_if<sql::Values>(&query.body)) {
    relation = BindValues(*values, binding);
  } else if (const auto* operation = std::get_if<sql::SetOperation>(&query.body)) {
    relation = BindSetOperation(*operation, binding);
  } else {
    relation = BindQuery(*std::get<sql::QueryPtr>(query.body), binding,
                         query.order_by.empty() && (keep_order || query.limit));
  }
  const Scope scope{relation.columns, binding.outer};
  ExpressionBinder binder(binding, scope);
  std::vector<SortKey> order;
  for (const sql::OrderItem& item : query.order_by)
    order.push_back(binder.BindOrderItem(item, &relation.columns));
  for (const SortKey& key : order)
    relation.rel = binder.subqueries().Attach(relation.rel, {key.value});
  relation.rel = OrderAndLimit(relation.rel, order, query, binding.planning, keep_order);
  return relation;
}

}  // namespace

Binding Binding::Within(const Scope* scope) const {
  Binding inner = *this;
  inner.outer = scope;
  return inner;
}

Relation BindQuery(const sql::Query& query, const Binding& binding, bool keep_order) {
  return AtSpan(query.span, [&] {
    constexpr int kDeepest = 200;
    Binding inner = binding;
    if (++inner.depth > kDeepest)
      throw UserError("Queries and views are nested too deeply, or a view uses itself.");
    for (const sql::WithItem& item : query.with) {
      inner.with.insert_or_assign(item.name.text,
                                  Binding::WithItem{&item, std::make_shared<Binding>(inner)});
    }
    return BindBody(query, inner, keep_order);
  });
}

RelPtr OrderAndLimit(RelPtr input, std::vector<SortKey> order, const sql::Query& query,
                     const Planning& planning, bool keep_order) {
  if (!query.limit && !query.offset && (order.empty() || !keep_order)) return input;
  const int64_t skipped = std::min(query.offset.value_or(0), INT64_MAX - 1);
  const logical::Rank rank{
      .order = std::move(order),
      .first = skipped + 1,
      .last = query.limit ? skipped + std::min(*query.limit, INT64_MAX - skipped) : INT64_MAX};
  return planning.Make(rank, {std::move(input)},
                       query.order_by.empty() ? query.span : query.order_by[0].expression->span);
}

Relation Materialize(Relation relation, Planning& planning) {
  Assignments computed;
  for (ScopeColumn& column : relation.columns) {
    if (relation.rel->Find(column.value) != nullptr) continue;
    computed.push_back(planning.Assign(column.value, column.name));
    column.value = RefTo(computed.back());
  }
  relation.rel = planning.Extend(relation.rel, computed);
  return relation;
}

Relation Distinct(const Relation& relation, const Planning& planning) {
  logical::Aggregate aggregate;
  for (const ExprPtr& value : relation.Values()) {
    if (std::ranges::count(aggregate.keys, value->index, &Assignment::id) == 0)
      aggregate.keys.push_back({value->index, value});
  }
  return {planning.Make(aggregate, {relation.rel}), relation.columns};
}

void Rename(Relation& relation, const std::vector<sql::Identifier>& names) {
  if (names.empty()) return;
  if (names.size() != relation.columns.size()) {
    throw UserError("{} names are given for {} columns.", names.size(), relation.columns.size())
        .At({names[0].span.begin, names.back().span.end});
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(names, names[i].text, &sql::Identifier::text) > 1) {
      throw UserError("The name '{}' is given twice.", names[i].text).At(names[i].span);
    }
    relation.columns[i].name = names[i].text;
  }
}

TableName Qualify(const sql::Path& path, const TableName& current) {
  if (path.size() > 3)
    throw UserError("A table's name has at most three parts: catalog.database.table.")
        .At(path[3].span);
  return {path.size() > 2 ? path[0].text : current.catalog,
          path.size() > 1 ? path[path.size() - 2].text : current.database, path.back().text};
}

}  // namespace moulin
