#include "expr/aggregates/aggregate_function.h"

#include <algorithm>

#include "base/error.h"

namespace moulin {
namespace {

ExprPtr Text(const char* text) { return MakeLiteral(Value(text), Type::String()); }

const ExprPtr& Number(const ExprPtr& arg) {
  if (!arg->type.IsNumeric()) throw UserError("It takes a number, not {}.", arg->type);
  return arg;
}

// NULL for no values, so NOT NULL only if there is sure to be one.
Type ValueType(const AggregateUse& use, const Type& type) {
  return type.WithNullable(use.may_be_empty || use.args[0]->type.nullable());
}

ExprPtr Count(const AggregateUse& use, ExprList args) {
  return use.kernel("COUNT", std::move(args), Type::BigInt().NotNull());
}

ExprPtr Sum(const AggregateUse& use, const ExprPtr& arg) {
  const Type& type = arg->type.IsInterval() ? arg->type : Number(arg)->type;
  const Type sum =
      type.Is(TypeId::kDecimal) ? Type::Decimal(Type::kMaxDecimalPrecision, type.scale()) : type;
  return use.kernel("SUM", {arg}, ValueType(use, sum));
}

Type MeanType(const Type& type) {
  if (!type.Is(TypeId::kDecimal)) return type;
  return Type::Decimal(Type::kMaxDecimalPrecision, std::max(type.scale(), 6));
}

ExprPtr Average(const AggregateUse& use) {
  const Type& type = Number(use.args[0])->type;
  const Type wide = type.IsInteger() ? Type::BigInt() : type.IsFloating() ? Type::Double() : type;
  return Coerce(MakeCall("/", {Sum(use, Coerce(use.args[0], wide)), Count(use, use.args)}),
                MeanType(type));
}

// From sums, and in the argument's own kind of arithmetic, as Flink has it. Integers are widened,
// since their squares soon overflow.
ExprPtr Spread(const AggregateUse& use, bool of_sample, bool take_root) {
  const Type& type = Number(use.args[0])->type;
  const ExprPtr value = type.IsInteger() ? Coerce(use.args[0], Type::BigInt()) : use.args[0];
  const ExprPtr count = Count(use, use.args);
  const ExprPtr sum = Sum(use, value);
  const ExprPtr squares = Sum(use, MakeCall("*", {value, value}));
  const ExprPtr deviation =
      MakeCall("-", {squares, MakeCall("/", {MakeCall("*", {sum, sum}), count})});
  const ExprPtr one = MakeLiteral(Value(1), Type::BigInt());
  const ExprPtr divisor =
      of_sample ? MakeCall("-", {MakeCall("NULLIF", {count, one}), one}) : count;
  ExprPtr result = MakeCall("/", {deviation, divisor});
  if (take_root) result = MakeCall("POWER", {result, MakeLiteral(Value(0.5), Type::Double())});
  return Coerce(result, MeanType(type));
}

auto SpreadOf(bool of_sample, bool take_root) {
  return [=](const AggregateUse& use) { return Spread(use, of_sample, take_root); };
}

auto OneOfTheValues(const char* kernel, bool needs_order) {
  return [=](const AggregateUse& use) {
    const Type& type = use.args[0]->type;
    if (needs_order && type.IsNested()) throw UserError("Values of type {} have no order.", type);
    return use.kernel(kernel, use.args, ValueType(use, type));
  };
}

ExprPtr ListAgg(const AggregateUse& use) {
  const ExprPtr separator = use.args.size() > 1 ? use.args[1] : Text(",");
  return use.kernel(
      "LISTAGG", {Coerce(use.args[0], Type::String()), Coerce(separator, Type::String())},
      ValueType(use, use.args[0]->type.Is(TypeId::kVarchar) ? use.args[0]->type : Type::String()));
}

ExprPtr ArrayAgg(const AggregateUse& use) {
  return use.kernel(use.ignore_nulls ? "ARRAY_AGG_IGNORE_NULLS" : "ARRAY_AGG", use.args,
                    ValueType(use, Type::Array(use.args[0]->type)));
}

ExprPtr Percentile(const AggregateUse& use) {
  const bool many = use.args[1]->type.Is(TypeId::kArray);
  const Type type = many ? Type::Array(Type::Double()) : Type::Double();
  ExprPtr frequency = use.args.size() > 2 ? use.args[2] : MakeLiteral(Value(1), Type::BigInt());
  if (!frequency->type.IsInteger())
    throw UserError("The frequency must be an integer, not {}.", frequency->type);
  return use.kernel(
      "PERCENTILE",
      {Coerce(Number(use.args[0]), Type::Double()),
       Coerce(many ? use.args[1] : Number(use.args[1]), type), Coerce(frequency, Type::BigInt())},
      type);
}

// The value's JSON text; SQL's NULL if it is null and the call says ABSENT ON NULL.
ExprPtr JsonText(const AggregateUse& use) {
  const ExprPtr& value = use.args.back();
  const bool is_json =
      value->IsCall("JSON_OBJECT") || value->IsCall("JSON_ARRAY") || value->IsCall("JSON");
  const ExprPtr text = Coerce(is_json ? value : MakeCall("JSON_STRING", {value}), Type::String());
  return use.args[0]->value.bytes() == "ABSENT" ? text : MakeCall("COALESCE", {text, Text("null")});
}

ExprPtr Enclose(const char* open, const ExprPtr& items, const char* close) {
  return MakeCall("CONCAT", {Text(open), MakeCall("COALESCE", {items, Text("")}), Text(close)});
}

ExprPtr JsonArrayAgg(const AggregateUse& use) {
  return Enclose("[", use.kernel("LISTAGG", {JsonText(use), Text(",")}, Type::String()), "]");
}

ExprPtr JsonObjectAgg(const AggregateUse& use) {
  const ExprPtr& key = use.args[1];
  if (!key->type.IsString()) throw UserError("A key must be a string, not {}.", key->type);
  const ExprPtr member =
      MakeCall("CONCAT", {MakeCall("JSON_STRING", {key}), Text(":"), JsonText(use)});
  return Enclose("{", use.kernel("JSON_MEMBERS", {key, member}, Type::String()), "}");
}

std::vector<AggregateFunction> Declare() {
  constexpr size_t kAny = SIZE_MAX;
  return {
      {"COUNT", "COUNT(*), COUNT(value, ...)",
       "The number of rows, or of those where no value is NULL.", 0, kAny,
       [](const AggregateUse& use) { return Count(use, use.args); }},
      {"APPROX_COUNT_DISTINCT", "APPROX_COUNT_DISTINCT(value)",
       "The same as COUNT(DISTINCT value), which is exact.", 1, 1,
       [](const AggregateUse& use) { return Count(use, use.args); }},
      {"SUM", "SUM(number)", "The sum, in the number's own type. A DECIMAL widens to 38 digits.", 1,
       1, [](const AggregateUse& use) { return Sum(use, use.args[0]); }},
      {"AVG", "AVG(number)", "The mean. That of integers is cut to an integer.", 1, 1, Average},
      {"MIN", "MIN(value)", "The least value.", 1, 1, OneOfTheValues("MIN", true)},
      {"MAX", "MAX(value)", "The greatest value.", 1, 1, OneOfTheValues("MAX", true)},
      {"FIRST_VALUE", "FIRST_VALUE(value)", "The first value that is not NULL.", 1, 1,
       OneOfTheValues("FIRST_VALUE", false)},
      {"LAST_VALUE", "LAST_VALUE(value)", "The last value that is not NULL.", 1, 1,
       OneOfTheValues("LAST_VALUE", false)},
      {"SINGLE_VALUE", "SINGLE_VALUE(value)",
       "The value of the only row. A second row is an error.", 1, 1,
       OneOfTheValues("SINGLE_VALUE", false)},
      {"VAR_POP", "VAR_POP(number)", "The variance of a population.", 1, 1, SpreadOf(false, false)},
      {"VAR_SAMP", "VAR_SAMP(number)", "The variance of a sample.", 1, 1, SpreadOf(true, false)},
      {"VARIANCE", "VARIANCE(number)", "The same as VAR_SAMP.", 1, 1, SpreadOf(true, false)},
      {"STDDEV_POP", "STDDEV_POP(number)", "The standard deviation of a population.", 1, 1,
       SpreadOf(false, true)},
      {"STDDEV_SAMP", "STDDEV_SAMP(number)", "The standard deviation of a sample.", 1, 1,
       SpreadOf(true, true)},
      {"STDDEV", "STDDEV(number)", "The same as STDDEV_SAMP.", 1, 1, SpreadOf(true, true)},
      {"PERCENTILE", "PERCENTILE(number, fraction [, frequency])",
       "The exact percentile, interpolated. An array of fractions gives an array.", 2, 3,
       Percentile},
      {"LISTAGG", "LISTAGG(string [, separator])",
       "The strings in order of arrival, joined by the separator or a comma.", 1, 2, ListAgg},
      {"ARRAY_AGG", "ARRAY_AGG(value [IGNORE NULLS])",
       "An array of the values in order of arrival.", 1, 1, ArrayAgg},
      {"COLLECT", "COLLECT(value)", "A multiset of the values that are not NULL.", 1, 1,
       [](const AggregateUse& use) {
         return use.kernel("COLLECT", use.args, Type::Multiset(use.args[0]->type).NotNull());
       }},
      {"JSON_ARRAYAGG", "JSON_ARRAYAGG(value [NULL | ABSENT ON NULL])",
       "A JSON array of the values.", 2, 2, JsonArrayAgg},
      {"JSON_OBJECTAGG", "JSON_OBJECTAGG([KEY] key VALUE value [NULL | ABSENT ON NULL])",
       "A JSON object, sorted by key. Keys must be unique and not NULL.", 3, 3, JsonObjectAgg},
  };
}

}  // namespace

const std::vector<AggregateFunction>& AggregateFunctions() {
  static const std::vector<AggregateFunction> functions = Declare();
  return functions;
}

const AggregateFunction* FindAggregateFunction(std::string_view name) {
  const auto found = std::ranges::find(AggregateFunctions(), name, &AggregateFunction::name);
  return found == AggregateFunctions().end() ? nullptr : &*found;
}

}  // namespace moulin
