#include "planner/binder/window_binder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace moulin {
namespace {

// The parameters after DATA and TIMECOL. Only an OFFSET may be left out.
const std::map<std::string, std::vector<std::string>> kLengths = {
    {"TUMBLE", {"SIZE", "OFFSET"}},
    {"HOP", {"SLIDE", "SIZE", "OFFSET"}},
    {"CUMULATE", {"STEP", "SIZE", "OFFSET"}},
    {"SESSION", {"GAP"}},
};

int64_t BindLength(const sql::Expression& expression, const std::string& name,
                   ExpressionBinder& binder) {
  const ExprPtr length = binder.BindConstant(expression, "A window's " + ToLower(name));
  const bool is_time_of_day = name == "OFFSET" && length->type.Is(TypeId::kTime);
  if (!length->type.Is(TypeId::kIntervalMillis) && !is_time_of_day) {
    throw UserError(
        "A window's {} must be an interval of days or less, such as INTERVAL '5' MINUTE.",
        ToLower(name))
        .At(expression.span);
  }
  if (name != "OFFSET" && length->value.integer() <= 0)
    throw UserError("A window's {} must be positive.", ToLower(name)).At(expression.span);
  return length->value.integer();
}

// `lengths` is in the order of kLengths, with null for one that is not given.
logical::Window MakeWindow(const std::string& function, ExprPtr time,
                           const sql::Expressions& lengths, ExpressionBinder& binder) {
  if (!time->type.IsTimestamp())
    throw UserError("A window's time must be a TIMESTAMP or a TIMESTAMP_LTZ, not {}.", time->type);
  const std::vector<std::string>& names = kLengths.at(function);
  std::map<std::string, int64_t> millis;
  for (size_t i = 0; i < std::max(names.size(), lengths.size()); ++i) {
    const bool given = i < lengths.size() && lengths[i];
    if (i >= names.size() || (!given && names[i] != "OFFSET")) {
      throw UserError("After its time, {} takes: {}.", function,
                      ToLower(fmt::format("{}", fmt::join(names, ", "))));
    }
    if (given) millis[names[i]] = BindLength(*lengths[i], names[i], binder);
  }
  using Kind = logical::Window::Kind;
  const Kind kind = function == "SESSION"    ? Kind::kSession
                    : function == "CUMULATE" ? Kind::kCumulate
                                             : Kind::kHop;
  const int64_t size = millis[kind == Kind::kSession ? "GAP" : "SIZE"];
  const int64_t step = millis[names[0]];
  if (kind == Kind::kCumulate && size % step != 0)
    throw UserError("The size of CUMULATE must be a multiple of its step.");
  Planning& planning = binder.planning();
  return {kind,
          std::move(time),
          size,
          step,
          millis["OFFSET"],
          {},
          planning.NewId("window_start"),
          planning.NewId("window_end"),
          planning.NewId("window_time")};
}

// The arguments in the order of the parameters, with null for those not given.
std::vector<const sql::TableArgument*> Arrange(const sql::TableFunction& function) {
  std::vector<std::string> names = {"DATA", "TIMECOL"};
  std::ranges::copy(kLengths.at(function.name), std::back_inserter(names));
  std::vector<const sql::TableArgument*> arranged(names.size());
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    const sql::TableArgument& argument = function.arguments[i];
    const size_t position =
        argument.name ? std::ranges::find(names, ToUpper(argument.name->text)) - names.begin() : i;
    if (position >= names.size() || arranged[position] != nullptr) {
      throw UserError("The arguments of {} are {}, each at most once.", function.name,
                      fmt::join(names, ", "))
          .At(argument.span);
    }
    arranged[position] = &argument;
  }
  if (arranged[0] == nullptr || !arranged[0]->table || arranged[1] == nullptr ||
      arranged[1]->descriptor.size() != 1) {
    throw UserError("{0} starts with a table and its time column: {0}(TABLE t, DESCRIPTOR(ts), …).",
                    function.name);
  }
  return arranged;
}

}  // namespace

std::vector<ScopeColumn> WindowColumns(const logical::Window& window) {
  const Type local = Type::Timestamp(3).NotNull();
  return {
      {{}, "window_start", MakeColumn(window.start_id, local)},
      {{}, "window_end", MakeColumn(window.end_id, local)},
      {{}, "window_time", MakeColumn(window.time_id, Type(window.time->type.id(), 3).NotNull())}};
}

logical::Window BindGroupWindow(const sql::Call& call, ExpressionBinder& binder) {
  if (call.arguments.empty()) throw UserError("{} needs a time column and an interval.", call.name);
  return MakeWindow(call.name, binder.Bind(*call.arguments[0]),
                    {call.arguments.begin() + 1, call.arguments.end()}, binder);
}

Relation BindWindowTable(const sql::TableFunction& function, Span span, const Binding& binding) {
  if (!kLengths.contains(function.name)) {
    throw UserError("Unknown table function '{}'.{}", function.name,
                    DidYouMean(function.name, {"TUMBLE", "HOP", "CUMULATE", "SESSION"}));
  }
  const std::vector<const sql::TableArgument*> arguments = Arrange(function);
  Relation relation = BindFrom(*arguments[0]->table, binding);
  const Scope scope{relation.columns};
  ExpressionBinder binder(binding, scope);
  sql::Expressions lengths;
  for (size_t i = 2; i < arguments.size(); ++i)
    lengths.push_back(arguments[i] != nullptr ? arguments[i]->value : nullptr);
  const Span time_span = arguments[1]->span;
  logical::Window window = AtSpan(time_span, [&] {
    return MakeWindow(function.name, scope.Resolve(arguments[1]->descriptor), lengths, binder);
  });
  window.partition = binder.Bind(arguments[0]->partition_by);
  if (!window.partition.empty() && window.kind != logical::Window::Kind::kSession) {
    throw UserError("Only SESSION takes PARTITION BY.").At(span);
  }
  for (const ScopeColumn& column : WindowColumns(window)) {
    std::erase_if(relation.columns,
                  [&](const ScopeColumn& older) { return older.name == column.name; });
    relation.columns.push_back(column);
  }
  for (ScopeColumn& column : relation.columns) column.table.clear();
  relation.rel = binding.planning.Make(window, {relation.rel}, time_span);
  return relation;
}

}  // namespace moulin
