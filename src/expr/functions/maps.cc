#include "expr/functions/families.h"
#include "expr/lists.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;

ExprPtr ResolveRow(PendingCall& call) {
  call.RequireCount(1);
  Schema fields;
  for (size_t i = 0; i < call.size(); ++i)
    fields.push_back({fmt::format("EXPR${}", i), call.type(i)});
  return call.ReturningExactly(Type::Row(std::move(fields)).NotNull());
}

Column ConstructRows(Arguments& arguments) {
  return Column::Struct(arguments.rows(), arguments.All());
}

ExprPtr ResolveMap(PendingCall& call) {
  call.Require(call.size() >= 2 && call.size() % 2 == 0);
  const Type key = call.Unify(0, 2);
  return call.ReturningExactly(Type::Map(key, call.Unify(1, 2)).NotNull());
}

Column ConstructMaps(Arguments& arguments) {
  std::vector<Column> entries;
  for (size_t i = 0; i < arguments.size(); i += 2) {
    entries.push_back(Column::Struct(arguments.rows(), {arguments[i], arguments[i + 1]}));
  }
  return WithUniqueKeys(ListsOf(entries));
}

ExprPtr ResolveRowItem(PendingCall& call) {
  const Schema& fields = call.type(0).fields();
  call.Require(call.type(1).IsInteger() || call.type(1).IsString());
  const Value& selector = call.LiteralAt(1);
  const int64_t index = call.type(1).IsString() ? FindField(fields, selector.bytes()).value_or(-1)
                                                : selector.integer() - 1;
  if (index < 0 || index >= std::ssize(fields)) {
    throw UserError("{} has no field {}.", call.type(0).Nullable(), ToString(*call.args[1], {}));
  }
  return MakeField(call.args[0], static_cast<int>(index));
}

ExprPtr ResolveItem(PendingCall& call) {
  call.Require(call.size() == 2 && call.type(0).IsNested());
  const Type type = call.type(0);
  if (type.Is(TypeId::kRow)) return ResolveRowItem(call);
  if (type.Is(TypeId::kArray)) {
    const Expr& index = *call.args[1];
    if (index.IsLiteral() && index.type.IsInteger() && !index.value.is_null() &&
        index.value.integer() < 1) {
      throw UserError("An array's first element is [1], so it has no [{}].", index.value.integer());
    }
    ConformAt(call, 1, kBigInt);
    return call.Returning(type.element().Nullable());
  }
  const Type key = CommonType({type.key(), call.type(1)});
  call.CoerceAt(0, type.WithFields({{"key", key}, type.fields()[1]}));
  call.CoerceAt(1, key);
  return call.Returning(type.value().Nullable());
}

Column ArrayItem(Arguments& arguments) {
  const Column& arrays = arguments[0];
  const Column& indexes = arguments[1];
  RowList positions(arrays.size(), -1);
  for (int row = 0; row < arrays.size(); ++row) {
    const auto index = indexes.At<int64_t>(row);
    if (arrays.IsNull(row) || indexes.IsNull(row) || index < 1 || index > arrays.LengthAt(row))
      continue;
    positions[row] = arrays.offsets()[row] + static_cast<int>(index) - 1;
  }
  return Take(arrays.items(), positions);
}

Column MapItem(Arguments& arguments) {
  const auto as_strings = [](const Column& column) {
    return column.layout() == Layout::kBytes ? column : SortKeys(column);
  };
  const Column maps = CompactLists(arguments[0]);
  const Column keys = as_strings(maps.items().Field(0));
  const Column wanted = as_strings(arguments[1]).WithValidity(arguments[1].validity());
  RowList positions(maps.size(), -1);
  for (int row = 0; row < maps.size(); ++row) {
    if (wanted.IsNull(row)) continue;
    for (const int entry : ItemsOf(maps, row)) {
      if (keys.BytesAt(entry) == wanted.BytesAt(row) && !keys.IsNull(entry)) positions[row] = entry;
    }
  }
  return Take(maps.items().Field(1), positions);
}

Kernel CompileItem(const Expr& call, const EvalContext&) {
  return call.args[0]->type.Is(TypeId::kArray) ? ArrayItem : MapItem;
}

ExprPtr ResolveCardinality(PendingCall& call) {
  call.Require(call.size() == 1 && call.type(0).layout() == Layout::kList);
  return call.Returning(Type::Int().NotNull());
}

Column Cardinality(Arguments& arguments) {
  const Column& lists = arguments[0];
  return Generate(lists.size(), lists.validity(), [&](int row) { return lists.LengthAt(row); });
}

template <int kField>
ExprPtr ResolveMapPart(PendingCall& call) {
  Conform(call, {kMap});
  return call.Returning(Type::Array(call.type(0).fields()[kField].type).NotNull());
}

template <int kField>
Column MapPart(Arguments& arguments) {
  const Column& maps = arguments[0];
  return Column::List(maps.size(), maps.values_buffer(), maps.items().Field(kField),
                      maps.validity());
}

ExprPtr ResolveEntries(PendingCall& call) {
  Conform(call, {kMap});
  return call.Returning(Type::Array(call.type(0).item().Nullable()).NotNull());
}

// A map lies in its column as the array of its entries does.
Column Entries(Arguments& arguments) { return arguments[0]; }

ExprPtr ResolveUnion(PendingCall& call) {
  call.RequireCount(1);
  for (size_t i = 0; i < call.size(); ++i) ConformAt(call, i, kMap);
  return call.Returning(call.Unify());
}

Column Union(Arguments& arguments) { return WithUniqueKeys(JoinLists(arguments.All())); }

ExprPtr ResolveFromArrays(PendingCall& call) {
  Conform(call, {kArray, kArray});
  return call.Returning(Type::Map(call.type(0).element(), call.type(1).element()).NotNull());
}

Column FromArrays(Arguments& arguments) {
  const Buffer validity = arguments.Validity();
  const Column keys = CompactLists(arguments[0].WithValidity(validity));
  const Column values = CompactLists(arguments[1].WithValidity(validity));
  for (int row = 0; row < keys.size(); ++row) {
    if (keys.LengthAt(row) == values.LengthAt(row)) continue;
    throw DataError("MAP_FROM_ARRAYS was given {} keys and {} values.", keys.LengthAt(row),
                    values.LengthAt(row));
  }
  const Column entries = Column::Struct(keys.items().size(), {keys.items(), values.items()});
  return WithUniqueKeys(Column::List(keys.size(), keys.values_buffer(), entries, validity));
}

}  // namespace

Functions MapFunctions() {
  return {
      {"ROW", "ROW(a, ...), (a, b, ...)", "The row of the values. CAST it to name its fields.",
       ResolveRow, EachBatch<ConstructRows>},
      {"MAP", "MAP[key, value, ...]", "A map. Of two entries with one key, the later wins.",
       ResolveMap, EachBatch<ConstructMaps>},
      {"ITEM", "array[position], map[key]", "That element or value, or NULL if there is none.",
       ResolveItem, CompileItem},
      {"CARDINALITY", "CARDINALITY(collection)", "The number of elements or entries.",
       ResolveCardinality, EachBatch<Cardinality>, Always},
      {"MAP_KEYS", "MAP_KEYS(map)", "The array of its keys.", ResolveMapPart<0>,
       EachBatch<MapPart<0>>},
      {"MAP_VALUES", "MAP_VALUES(map)", "The array of its values.", ResolveMapPart<1>,
       EachBatch<MapPart<1>>},
      {"MAP_ENTRIES", "MAP_ENTRIES(map)", "The array of its (key, value) rows.", ResolveEntries,
       EachBatch<Entries>},
      {"MAP_UNION", "MAP_UNION(map, ...)",
       "The entries of all the maps. For one key, the later wins.", ResolveUnion, EachBatch<Union>},
      {"MAP_FROM_ARRAYS", "MAP_FROM_ARRAYS(keys, values)",
       "The map that pairs two arrays of one length.", ResolveFromArrays, EachBatch<FromArrays>},
  };
}

}  // namespace moulin
