#include "planner/binder/scope.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"

namespace moulin {
namespace {

bool IsIn(const ScopeColumn& column, std::span<const sql::Identifier> table) {
  if (table.empty()) return !column.qualified_only;
  return table.size() <= column.table.size() &&
         std::ranges::equal(table, std::span(column.table).last(table.size()), {},
                            &sql::Identifier::text);
}

// The column that the path names after `qualifiers` names of its table, or null.
ExprPtr FindColumn(const Scope& scope, const sql::Path& path, size_t qualifiers) {
  const sql::Identifier& name = path[qualifiers];
  const ScopeColumn* found = nullptr;
  for (const ScopeColumn& column : scope.columns) {
    if (column.name != name.text || !IsIn(column, std::span(path).first(qualifiers))) continue;
    if (found != nullptr &&
        (found->table != column.table || !Equals(*found->value, *column.value))) {
      const bool can_qualify = !column.table.empty() && found->table != column.table;
      throw UserError(
          "Column '{}' is ambiguous.{}", name.text,
          can_qualify ? fmt::format(" Name its table, as in {}.{}.", column.table.back(), name.text)
                      : "")
          .At(name.span);
    }
    found = &column;
  }
  return found != nullptr ? found->value : nullptr;
}

Error UnknownColumn(const Scope& innermost, const sql::Path& path) {
  std::vector<std::string> names;
  std::vector<std::string> names_in_table;
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    for (const ScopeColumn& column : scope->columns) {
      names.push_back(column.name);
      if (path.size() > 1 && !column.table.empty()) names.push_back(column.table.back());
      if (IsIn(column, std::span(path).first(1))) names_in_table.push_back(column.name);
    }
  }
  const bool table_known = path.size() > 1 && !names_in_table.empty();
  const sql::Identifier& unknown = path[table_known ? 1 : 0];
  if (table_known) names = names_in_table;
  std::string help = DidYouMean(unknown.text, names);
  constexpr size_t kMostListed = 20;
  if (help.empty() && !names.empty() && names.size() <= kMostListed &&
      (table_known || path.size() == 1)) {
    help = fmt::format(" The columns are: {}.", fmt::join(names, ", "));
  }
  const char* what = path.size() > 1 && !table_known ? "table or column" : "column";
  return UserError("Unknown {} '{}'.{}", what, unknown.text, help).At(unknown.span);
}

}  // namespace

ExprPtr ResolveField(const ExprPtr& row, const sql::Identifier& field) {
  if (!row->type.Is(TypeId::kRow)) {
    throw UserError("A value of type {} has no field '{}'.", row->type, field.text).At(field.span);
  }
  if (const std::optional<int> index = FindField(row->type.fields(), field.text))
    return MakeField(row, *index);
  throw UserError("Unknown field '{}'.{}", field.text,
                  DidYouMean(field.text, NamesOf(row->type.fields())))
      .At(field.span);
}

ExprPtr Scope::Resolve(const sql::Path& path) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    for (size_t qualifiers = std::min<size_t>(path.size(), 4); qualifiers-- > 0;) {
      ExprPtr value = FindColumn(*scope, path, qualifiers);
      if (!value) continue;
      for (size_t field = qualifiers + 1; field < path.size(); ++field)
        value = ResolveField(value, path[field]);
      return value;
    }
  }
  throw UnknownColumn(*this, path);
}

std::vector<ScopeColumn> Scope::Expand(const sql::Path& qualifier, Span span) const {
  std::vector<ScopeColumn> found;
  std::ranges::copy_if(columns, std::back_inserter(found),
                       [&](const ScopeColumn& column) { return IsIn(column, qualifier); });
  if (!found.empty()) return found;
  if (qualifier.empty()) throw UserError("SELECT * needs a FROM clause.").At(span);
  const ExprPtr row = Resolve(qualifier);
  if (!row->type.Is(TypeId::kRow))
    throw UserError("A value of type {} has no fields.", row->type).At(span);
  for (const Field& field : row->type.fields())
    found.push_back({{}, field.name, MakeField(row, static_cast<int>(found.size()))});
  return found;
}

ExprList Relation::Values() const {
  ExprList values;
  for (const ScopeColumn& column : columns) values.push_back(column.value);
  return values;
}

Schema Relation::UniqueSchema() const {
  Schema schema;
  std::set<std::string> used;
  for (const ScopeColumn& column : columns) {
    std::string name = column.name;
    for (int suffix = 0; !used.insert(name).second; ++suffix)
      name = column.name + std::to_string(suffix);
    schema.push_back({name, column.value->type});
  }
  return schema;
}

}  // namespace moulin
