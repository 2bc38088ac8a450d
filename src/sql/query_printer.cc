#include <fmt/ranges.h>

#include "base/text.h"
#include "sql/printer.h"

namespace moulin::sql {
namespace {

using Texts = std::vector<std::string>;

std::string CommaList(const Texts& items) { return fmt::format("{}", fmt::join(items, ", ")); }

std::string ColumnList(const std::vector<Identifier>& columns) {
  return columns.empty() ? "" : " (" + ToSql(columns, ", ") + ")";
}

std::string PrintHints(const std::vector<Hint>& hints) {
  Texts texts;
  for (const Hint& hint : hints) {
    Texts items;
    for (const std::string& argument : hint.arguments) {
      items.push_back(Quote(argument, '\''));
    }
    for (const Property& option : hint.options) {
      items.push_back(Quote(option.key, '\'') + " = " + Quote(option.value, '\''));
    }
    texts.push_back(Quote(hint.name, '`') + "(" + CommaList(items) + ")");
  }
  return texts.empty() ? "" : " /*+ " + CommaList(texts) + " */";
}

std::string PrintRelation(const Relation& relation);

std::string PrintArgument(const TableArgument& argument) {
  std::string text = argument.name ? ToSql(*argument.name) + " => " : "";
  if (argument.value) {
    return text + ToSql(*argument.value);
  }
  if (!argument.table) {
    return text + "DESCRIPTOR(" + ToSql(argument.descriptor, ", ") + ")";
  }
  const bool is_named = std::holds_alternative<TableReference>(argument.table->node);
  text += (is_named ? "TABLE " : "") + PrintRelation(*argument.table);
  if (!argument.partition_by.empty()) {
    text += " PARTITION BY (" + ToSql(argument.partition_by) + ")";
  }
  return text;
}

struct RelationPrinter {
  std::string operator()(const TableReference& table) const {
    return ToSql(table.name, ".") + PrintHints(table.hints);
  }
  std::string operator()(const DerivedTable& table) const {
    return (table.lateral ? "LATERAL (" : "(") + ToSql(*table.query) + ")";
  }
  std::string operator()(const TableFunction& function) const {
    Texts arguments;
    for (const TableArgument& argument : function.arguments) {
      arguments.push_back(PrintArgument(argument));
    }
    return fmt::format("{}TABLE({}({}))", function.lateral ? "LATERAL " : "",
                       Quote(function.name, '`'), CommaList(arguments));
  }
  std::string operator()(const Unnest& unnest) const {
    return "UNNEST(" + ToSql(unnest.collections) +
           (unnest.with_ordinality ? ") WITH ORDINALITY" : ")");
  }
  std::string operator()(const Join& join) const {
    static constexpr std::string_view kKinds[] = {"CROSS", "INNER", "LEFT", "RIGHT", "FULL"};
    std::string right = PrintRelation(*join.right);
    if (std::holds_alternative<Join>(join.right->node) && !join.right->alias) {
      right = "(" + right + ")";
    }
    if (join.condition) {
      right += " ON " + ToSql(*join.condition);
    } else if (!join.using_columns.empty()) {
      right += " USING" + ColumnList(join.using_columns);
    }
    return fmt::format("{}\n{}{} JOIN {}", PrintRelation(*join.left),
                       join.natural ? "NATURAL " : "", kKinds[static_cast<int>(join.kind)], right);
  }
};

std::string PrintRelation(const Relation& relation) {
  std::string text = std::visit(RelationPrinter(), relation.node);
  if (std::holds_alternative<Join>(relation.node) && (relation.alias || relation.as_of)) {
    text = "(" + text + ")";
  }
  if (relation.as_of) {
    const bool is_name = relation.as_of->As<Name>() != nullptr;
    const std::string time = ToSql(*relation.as_of);
    text += " FOR SYSTEM_TIME AS OF " + (is_name ? time : "(" + time + ")");
  }
  if (relation.alias) {
    text += " AS " + ToSql(*relation.alias) + ColumnList(relation.column_aliases);
  }
  return text;
}

struct BodyPrinter {
  std::string operator()(const Select& select) const {
    Texts items;
    for (const SelectItem& item : select.items) {
      items.push_back(ToSql(*item.expression) + (item.alias ? " AS " + ToSql(*item.alias) : ""));
    }
    Texts windows;
    for (const NamedWindow& window : select.windows) {
      windows.push_back(ToSql(window.name) + " AS " + ToSql(window.window));
    }
    std::string text = "SELECT" + PrintHints(select.hints) + (select.distinct ? " DISTINCT " : " ");
    text += CommaList(items);
    text += select.from ? "\nFROM " + PrintRelation(*select.from) : "";
    text += select.where ? "\nWHERE " + ToSql(*select.where) : "";
    text += select.group_by.empty() ? "" : "\nGROUP BY " + ToSql(select.group_by);
    text += select.having ? "\nHAVING " + ToSql(*select.having) : "";
    text += windows.empty() ? "" : "\nWINDOW " + CommaList(windows);
    text += select.qualify ? "\nQUALIFY " + ToSql(*select.qualify) : "";
    return text;
  }
  std::string operator()(const Values& values) const {
    Texts rows;
    for (const Expressions& row : values.rows) {
      rows.push_back("ROW(" + ToSql(row) + ")");
    }
    return "VALUES " + CommaList(rows);
  }
  // An operand that needs parentheses is a node of its own, which prints them.
  std::string operator()(const SetOperation& operation) const {
    static constexpr std::string_view kKinds[] = {"UNION", "INTERSECT", "EXCEPT"};
    return fmt::format("{}\n{}{}\n{}", ToSql(*operation.left),
                       kKinds[static_cast<int>(operation.kind)], operation.all ? " ALL" : "",
                       ToSql(*operation.right));
  }
  std::string operator()(const QueryPtr& query) const { return "(" + ToSql(*query) + ")"; }
};

}  // namespace

std::string ToSql(const Query& query) {
  Texts with;
  for (const WithItem& item : query.with) {
    with.push_back(ToSql(item.name) + ColumnList(item.columns) + " AS (" + ToSql(*item.query) +
                   ")");
  }
  std::string text = with.empty() ? "" : "WITH " + CommaList(with) + "\n";
  text += std::visit(BodyPrinter(), query.body);
  text += query.order_by.empty() ? "" : "\nORDER BY " + ToSql(query.order_by);
  text += query.offset ? fmt::format("\nOFFSET {} ROWS", *query.offset) : "";
  text += query.limit ? fmt::format("\nFETCH NEXT {} ROWS ONLY", *query.limit) : "";
  return text;
}

}  // namespace moulin::sql
