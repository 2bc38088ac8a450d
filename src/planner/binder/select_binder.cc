#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "planner/binder/grouping.h"
#include "planner/binder/over_calls.h"
#include "planner/binder/query_binder.h"
#include "sql/keywords.h"

namespace moulin {
namespace {

std::map<std::string, int64_t> ReadTtlHints(const std::vector<sql::Hint>& hints) {
  std::map<std::string, int64_t> ttl_millis;
  for (const sql::Hint& hint : hints) {
    if (hint.name == "OPTIONS")
      throw UserError("An OPTIONS hint goes after its table's name.").At(hint.span);
    if (hint.name != "STATE_TTL") {
      Notice(fmt::format(
          "The {} hint has no effect: it can't change results, and Moulin plans without it.",
          hint.name));
      continue;
    }
    if (hint.options.empty())
      throw UserError("Write the hint as STATE_TTL('table' = '1 h').").At(hint.span);
    for (const sql::Property& option : hint.options) {
      const std::optional<Duration> ttl = ParseDuration(option.value);
      if (!ttl)
        throw UserError("'{}' is not a duration such as '1 h'.", option.value).At(option.span);
      ttl_millis[option.key] = ttl->count();
    }
  }
  return ttl_millis;
}

void CheckHintedTables(const sql::Select& select, const Binding& binding, const Relation& from) {
  for (const auto& [table, ttl] : binding.ttl_millis) {
    const auto is_its = [&](const ScopeColumn& column) {
      return !column.table.empty() && column.table.back() == table;
    };
    if (std::ranges::none_of(from.columns, is_its)) {
      throw UserError("STATE_TTL names '{}', which is no table or alias of this query.", table)
          .At(select.hints[0].span);
    }
  }
}

std::vector<ScopeColumn> BindItems(const sql::Select& select, const Scope& scope,
                                   ExpressionBinder& binder) {
  std::vector<ScopeColumn> items;
  for (const sql::SelectItem& item : select.items) {
    const sql::Expression& expression = *item.expression;
    if (const auto* star = expression.As<sql::Star>()) {
      for (const ScopeColumn& column : scope.Expand(star->qualifier, expression.span)) {
        // As in Flink, a star's column gets a number if its name is taken, and a listed one
        // doesn't.
        std::string name = column.name;
        for (int suffix = 0; std::ranges::count(items, name, &ScopeColumn::name) > 0; ++suffix)
          name = column.name + std::to_string(suffix);
        items.push_back({{}, name, column.value});
      }
      continue;
    }
    std::string name = fmt::format("EXPR${}", items.size());
    if (const auto* column = expression.As<sql::Name>()) name = column->path.back().text;
    if (const auto* access = expression.As<sql::FieldAccess>()) name = access->field.text;
    const auto* call = expression.As<sql::Call>();
    if (call != nullptr && call->arguments.empty() && sql::IsContextVariable(call->name))
      name = call->name;
    items.push_back({{}, item.alias ? item.alias->text : name, binder.Bind(expression)});
  }
  return items;
}

// After DISTINCT, only what was selected is left to order by.
Relation DistinctWithOrder(const Relation& selected, std::vector<SortKey>& order,
                           const sql::Query& query, Planning& planning) {
  const Relation distinct = Distinct(Materialize(selected, planning), planning);
  for (size_t key = 0; key < order.size(); ++key) {
    order[key].value = Rewrite(order[key].value, [&](const ExprPtr& part) -> ExprPtr {
      for (size_t i = 0; i < selected.columns.size(); ++i) {
        if (Equals(*part, *selected.columns[i].value)) return distinct.columns[i].value;
      }
      return nullptr;
    });
    if (!ReadsOnly(order[key].value, distinct.rel->output_ids)) {
      throw UserError("With DISTINCT, ORDER BY can use only what is selected.")
          .At(query.order_by[key].expression->span);
    }
  }
  return distinct;
}

}  // namespace

Relation BindSelect(const sql::Select& select, const sql::Query& query, const Binding& surroundings,
                    bool keep_order) {
  Binding binding = surroundings;
  binding.ttl_millis = ReadTtlHints(select.hints);
  Planning& planning = binding.planning;
  const Relation from =
      select.from ? BindFrom(*select.from, binding) : Relation{planning.Make(logical::OneRow{})};
  CheckHintedTables(select, binding, from);
  const Scope scope{from.columns, binding.outer};
  ExpressionBinder binder(binding, scope);
  Subqueries& subqueries = binder.subqueries();
  RelPtr rel = select.where
                   ? subqueries.Filter(from.rel, binder.BindCondition(*select.where, "WHERE"))
                   : from.rel;

  // Everything is bound before anything is added, since any clause may bring aggregates.
  Grouping grouping(select.group_by, binder);
  OverCalls over_calls(select.windows);
  binder.grouping = &grouping;
  const ExprPtr having = select.having ? binder.BindCondition(*select.having, "HAVING") : nullptr;
  binder.over_calls = &over_calls;
  std::vector<ScopeColumn> items = BindItems(select, scope, binder);
  binder.aliases = &items;
  const ExprPtr qualify =
      select.qualify ? binder.BindCondition(*select.qualify, "QUALIFY") : nullptr;
  std::vector<SortKey> order;
  for (const sql::OrderItem& item : query.order_by)
    order.push_back(binder.BindOrderItem(item, &items));

  const bool aggregates = grouping.active() || having;
  const auto after_grouping = [&](const ExprPtr& expr) {
    return aggregates ? grouping.OverGroups(expr) : expr;
  };
  if (aggregates) {
    const bool hinted = binding.ttl_millis.size() == 1 && select.from &&
                        !std::holds_alternative<sql::Join>(select.from->node);
    rel = grouping.Apply(rel,
                         hinted ? std::optional(binding.ttl_millis.begin()->second) : std::nullopt);
    subqueries.RewriteTests([&](const ExprPtr& test) { return grouping.ReplaceKeys(test); });
    rel = subqueries.Filter(rel, after_grouping(having));
  }
  if (qualify && ReadsOnly(after_grouping(qualify), rel->output_ids))
    throw UserError("QUALIFY must test a function with OVER. Use WHERE or HAVING.")
        .At(select.qualify->span);
  rel = over_calls.Apply(rel, after_grouping, binder);
  rel = subqueries.Filter(rel, after_grouping(qualify));
  for (ScopeColumn& item : items)
    rel = subqueries.Attach(rel, {item.value = after_grouping(item.value)});
  for (SortKey& key : order) rel = subqueries.Attach(rel, {key.value = after_grouping(key.value)});

  Relation result = select.distinct ? DistinctWithOrder({rel, items}, order, query, planning)
                                    : Materialize({rel, items}, planning);
  for (SortKey& key : order) {
    // An item is sorted by the very value that is shown, even if it is random.
    const auto item = std::ranges::find_if(
        items, [&](const ScopeColumn& each) { return each.value == key.value; });
    if (item != items.end()) key.value = result.columns[item - items.begin()].value;
  }
  result.rel = OrderAndLimit(result.rel, order, query, planning, keep_order);
  return result;
}

}  // namespace moulin
