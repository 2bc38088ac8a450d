#include "api/call_statement.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "planner/binder/expression_binder.h"

namespace moulin {
namespace {

Procedure FindProcedure(const sql::Path& path, CatalogSet& catalogs) {
  const sql::Identifier& name = path.back();
  std::vector<std::string> known;
  const std::string& catalog = path.size() > 2 ? path[0].text : catalogs.current().catalog;
  for (Procedure& procedure : catalogs.GetCatalog(catalog).Procedures()) {
    const bool is_in_system =
        path.size() == 1 || (path.size() <= 3 && EqualsIgnoreCase(path.rbegin()[1].text, "system"));
    if (is_in_system && EqualsIgnoreCase(procedure.name, name.text)) return std::move(procedure);
    known.push_back("system." + procedure.name);
  }
  throw UserError("Unknown procedure '{}'. The catalog '{}' has {}.", name.text, catalog,
                  known.empty() ? "none" : fmt::format("{}", fmt::join(known, ", ")))
      .At(name.span);
}

Value ValueOf(const sql::Expression& argument, const Field& parameter, Planning& planning) {
  const Scope no_columns;
  const Binding binding{planning, planning.catalogs.current()};
  const ExprPtr value = ExpressionBinder(binding, no_columns).Bind(argument);
  const bool is_time = value->type.IsTimestamp() && parameter.type.IsTimestamp();
  if (!is_time && !CanAssign(value->type, parameter.type)) {
    throw UserError("'{}' must be of type {}, but is of type {}.", parameter.name,
                    parameter.type.Nullable(), value->type.Nullable());
  }
  return ValueAt(
      Evaluator({MakeCast(value, parameter.type)}, planning.eval()).Evaluate({.rows = 1})[0], 0);
}

}  // namespace

Answer Call(const sql::CallProcedure& call, const PlannerContext& context) {
  const Procedure procedure = FindProcedure(call.name, context.catalogs);
  const Schema& parameters = procedure.parameters;
  const std::string usage =
      fmt::format("{}({})", procedure.name, fmt::join(NamesOf(parameters), ", "));
  Planning planning(context, /*streaming=*/true);
  Value::List arguments(parameters.size());
  for (size_t next = 0; const sql::ProcedureArgument& argument : call.arguments) {
    const size_t position =
        argument.name ? FindField(parameters, ToLower(argument.name->text)).value_or(INT32_MAX)
                      : next++;
    AtSpan(argument.name ? argument.name->span : argument.value->span, [&] {
      if (position >= parameters.size() || !arguments[position].is_null())
        throw UserError("This argument has no place in {}.", usage);
      arguments[position] = ValueOf(*argument.value, parameters[position], planning);
    });
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].type.nullable() && arguments[i].is_null())
      throw UserError("{} needs '{}'.", usage, parameters[i].name);
  }
  Answer answer{{.schema = procedure.result}};
  answer.rows = procedure.run(arguments);
  return answer;
}

}  // namespace moulin
