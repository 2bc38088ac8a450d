#include <algorithm>

#include "expr/functions/families.h"
#include "expr/lists.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;

ExprPtr ResolveConstructor(PendingCall& call) {
  call.RequireCount(1);
  return call.ReturningExactly(Type::Array(call.Unify()).NotNull());
}

Column Construct(Arguments& arguments) { return ListsOf(arguments.All()); }

// For a function that gives an array of the type of its first argument.
Resolver SameArray(std::vector<Parameter> parameters) {
  return [parameters = std::move(parameters)](PendingCall& call) {
    Conform(call, parameters);
    return call.Returning(call.type(0));
  };
}

// For a function of an array and a value, which is coerced along with the array's elements.
Resolver ArrayAndValue(std::optional<Type> result, bool null_for_null_value = false) {
  return [=](PendingCall& call) {
    Conform(call, {kArray, kAny});
    const Type element = CommonType({call.type(0).element(), call.type(1)});
    call.CoerceAt(0, Type::Array(element));
    call.CoerceAt(1, element);
    const bool nullable = call.type(0).nullable() || null_for_null_value;
    return call.ReturningExactly(result.value_or(Type::Array(element)).WithNullable(nullable));
  };
}

Resolver ManyArrays(size_t most) {
  return [most](PendingCall& call) {
    call.RequireCount(most == 2 ? 2 : 1, most);
    for (size_t i = 0; i < call.size(); ++i) ConformAt(call, i, kArray);
    return call.Returning(call.Unify());
  };
}

ExprPtr ResolveElementOf(PendingCall& call) {
  Conform(call, {kArray});
  return call.Returning(call.type(0).element().Nullable());
}

// The element at `position_at(row)` among the arrays' items; a negative position gives NULL.
template <typename PositionAt>
Column PickElement(const Column& arrays, PositionAt position_at) {
  RowList positions(arrays.size(), -1);
  for (int row = 0; row < arrays.size(); ++row) {
    if (!arrays.IsNull(row)) positions[row] = position_at(row);
  }
  return Take(arrays.items(), positions);
}

Column OnlyElement(Arguments& arguments) {
  const Column& arrays = arguments[0];
  return PickElement(arrays, [&](int row) {
    const int length = arrays.LengthAt(row);
    if (length > 1)
      throw DataError("ELEMENT takes an array of at most one element, not {}.", length);
    return length == 1 ? arrays.offsets()[row] : -1;
  });
}

// Arrays, with a string for each element that compares as the element does.
struct KeyedArrays {
  explicit KeyedArrays(const Column& column)
      : arrays(CompactLists(column)), keys(SortKeys(arrays.items())) {}

  std::string_view Key(int item) const { return keys.BytesAt(item); }
  bool IsNullItem(int item) const { return arrays.items().IsNull(item); }

  // The arrays of the elements for which `keep(row, item)` holds. `begin(row)` comes first.
  template <typename Begin, typename Keep>
  Column Filter(const Buffer& validity, Begin begin, Keep keep) const {
    return PickItems(arrays.size(), validity, arrays.items(), [&](int row, RowList& picked) {
      begin(row);
      for (const int item : ItemsOf(arrays, row)) {
        if (keep(row, item)) picked.push_back(item);
      }
      return true;
    });
  }

  Column arrays;
  Column keys;
};

template <bool kGreatest>
Column Extreme(Arguments& arguments) {
  const KeyedArrays input(arguments[0]);
  return PickElement(input.arrays, [&](int row) {
    int best = -1;
    for (const int item : ItemsOf(input.arrays, row)) {
      if (input.IsNullItem(item)) continue;
      if (best < 0 || (input.Key(item) > input.Key(best)) == kGreatest) best = item;
    }
    return best;
  });
}

// Here NULL equals NULL.
Column FirstPositions(Arguments& arguments, const Buffer& validity) {
  const KeyedArrays input(arguments[0]);
  const Column wanted = SortKeys(arguments[1]);
  return Generate(arguments.rows(), validity, [&](int row) -> int32_t {
    for (const int item : ItemsOf(input.arrays, row)) {
      if (input.Key(item) == wanted.BytesAt(row)) return item - input.arrays.offsets()[row] + 1;
    }
    return 0;
  });
}

Column Position(Arguments& arguments) { return FirstPositions(arguments, arguments.Validity()); }

Column Contains(Arguments& arguments) {
  const Column positions = FirstPositions(arguments, {});
  return Generate(arguments.rows(), arguments[0].validity(),
                  [&](int row) { return positions.At<int32_t>(row) > 0; });
}

Column Remove(Arguments& arguments) {
  const KeyedArrays input(arguments[0]);
  const Column unwanted = SortKeys(arguments[1]);
  return input.Filter(
      input.arrays.validity(), [](int) {},
      [&](int row, int item) { return input.Key(item) != unwanted.BytesAt(row); });
}

template <bool kAtEnd>
Column Extend(Arguments& arguments) {
  const Column added = ListsOf({&arguments[1], 1});
  return JoinLists(kAtEnd ? std::vector{arguments[0], added} : std::vector{added, arguments[0]});
}

Column Concatenate(Arguments& arguments) { return JoinLists(arguments.All()); }

// ARRAY_DISTINCT of one array, or ARRAY_UNION of two.
Column Distinct(Arguments& arguments) {
  const KeyedArrays input(Concatenate(arguments));
  KeyTable seen;
  return input.Filter(
      input.arrays.validity(), [&](int row) { seen.Reset(input.arrays.LengthAt(row)); },
      [&](int, int item) { return std::exchange(seen[input.Key(item)], 0) < 0; });
}

template <bool kIntersect>
Column CompareSets(Arguments& arguments) {
  constexpr int kInRight = 0;
  constexpr int kSeen = 1;
  const KeyedArrays left(arguments[0]);
  const KeyedArrays right(arguments[1]);
  KeyTable marks;
  const auto begin = [&](int row) {
    marks.Reset(left.arrays.LengthAt(row) + right.arrays.LengthAt(row));
    for (const int item : ItemsOf(right.arrays, row)) marks[right.Key(item)] = kInRight;
  };
  return left.Filter(arguments.Validity(), begin, [&](int, int item) {
    const int mark = std::exchange(marks[left.Key(item)], kSeen);
    return mark != kSeen && (mark == kInRight) == kIntersect;
  });
}

Column Reverse(Arguments& arguments) {
  const Column& arrays = arguments[0];
  return PickItems(arrays.size(), arrays.validity(), arrays.items(), [&](int row, RowList& picked) {
    for (const int item : std::views::reverse(ItemsOf(arrays, row))) picked.push_back(item);
    return true;
  });
}

Column Slice(Arguments& arguments) {
  const Column& arrays = arguments[0];
  const auto* starts = arguments[1].values<int32_t>();
  const auto* ends = arguments[2].values<int32_t>();
  return PickItems(
      arrays.size(), arguments.Validity(), arrays.items(), [&](int row, RowList& picked) {
        const int length = arrays.LengthAt(row);
        const auto from_start = [&](int position) {
          return position < 0 ? position + length + 1 : std::max(position, 1);
        };
        const int last = std::min(from_start(ends[row]), length);
        for (int position = std::max(from_start(starts[row]), 1); position <= last; ++position) {
          picked.push_back(arrays.offsets()[row] + position - 1);
        }
        return true;
      });
}

ExprPtr ResolveSort(PendingCall& call) {
  if (call.size() == 2) call.args.push_back(Reused(call.args[1]));
  return SameArray({kArray, {kBoolean, Value(true)}, {kBoolean, Value(true)}})(call);
}

Column Sort(Arguments& arguments) {
  const KeyedArrays input(arguments[0]);
  const Column& ascending = arguments[1];
  const Column& nulls_first = arguments[2];
  return PickItems(
      arguments.rows(), arguments.Validity(), input.arrays.items(), [&](int row, RowList& picked) {
        for (const int item : ItemsOf(input.arrays, row)) picked.push_back(item);
        std::sort(picked.end() - input.arrays.LengthAt(row), picked.end(),
                  [&](int left, int right) {
                    const bool has_null = input.IsNullItem(left) || input.IsNullItem(right);
                    // The key of NULL is the least.
                    const bool upward = (has_null ? nulls_first : ascending).At<bool>(row);
                    return upward ? input.Key(left) < input.Key(right)
                                  : input.Key(right) < input.Key(left);
                  });
        return true;
      });
}

ExprPtr ResolveJoin(PendingCall& call) {
  call.RequireCount(2, 3);
  call.Require(call.type(0).Is(TypeId::kArray) && call.type(0).element().IsString());
  for (size_t i = 1; i < call.size(); ++i) ConformAt(call, i, kText);
  return call.Returning(Type::String());
}

Column Join(Arguments& arguments) {
  const std::vector<Column> columns = arguments.All();
  const Column& items = columns[0].items();
  return GenerateText(arguments.rows(), arguments.Validity(), [&](std::string& out, int row) {
    std::string_view separator;
    for (const int item : ItemsOf(columns[0], row)) {
      if (items.IsNull(item) && columns.size() == 2) continue;
      out.append(separator).append(items.IsNull(item) ? columns[2].BytesAt(row)
                                                      : items.BytesAt(item));
      separator = columns[1].BytesAt(row);
    }
  });
}

}  // namespace

Functions ArrayFunctions() {
  return {
      {"ARRAY", "ARRAY[a, ...]", "The array of the values, NULL included.", ResolveConstructor,
       EachBatch<Construct>},
      {"ELEMENT", "ELEMENT(array)", "Its only element, or NULL if it is empty. More are an error.",
       ResolveElementOf, EachBatch<OnlyElement>},
      {"ARRAY_MIN", "ARRAY_MIN(array)", "The least element that is not NULL.", ResolveElementOf,
       EachBatch<Extreme<false>>},
      {"ARRAY_MAX", "ARRAY_MAX(array)", "The greatest element that is not NULL.", ResolveElementOf,
       EachBatch<Extreme<true>>},
      {"ARRAY_CONTAINS", "ARRAY_CONTAINS(array, value)",
       "Whether it holds the value, which may be NULL.", ArrayAndValue(Type::Boolean()),
       EachBatch<Contains>},
      {"ARRAY_POSITION", "ARRAY_POSITION(array, value)", "Where the value first occurs, or 0.",
       ArrayAndValue(Type::Int(), true), EachBatch<Position>},
      {"ARRAY_REMOVE", "ARRAY_REMOVE(array, value)", "Without the value, which may be NULL.",
       ArrayAndValue(std::nullopt), EachBatch<Remove>},
      {"ARRAY_APPEND", "ARRAY_APPEND(array, value)",
       "With the value, which may be NULL, at the end.", ArrayAndValue(std::nullopt),
       EachBatch<Extend<true>>},
      {"ARRAY_PREPEND", "ARRAY_PREPEND(array, value)",
       "With the value, which may be NULL, at the start.", ArrayAndValue(std::nullopt),
       EachBatch<Extend<false>>},
      {"ARRAY_CONCAT", "ARRAY_CONCAT(array, ...)", "The arrays, end to end.", ManyArrays(SIZE_MAX),
       EachBatch<Concatenate>},
      {"ARRAY_DISTINCT", "ARRAY_DISTINCT(array)", "The first of each value, in order.",
       SameArray({kArray}), EachBatch<Distinct>},
      {"ARRAY_UNION", "ARRAY_UNION(a, b)", "The distinct values of either.", ManyArrays(2),
       EachBatch<Distinct>},
      {"ARRAY_INTERSECT", "ARRAY_INTERSECT(a, b)", "The distinct values of `a` that are in `b`.",
       ManyArrays(2), EachBatch<CompareSets<true>>},
      {"ARRAY_EXCEPT", "ARRAY_EXCEPT(a, b)", "The distinct values of `a` that are not in `b`.",
       ManyArrays(2), EachBatch<CompareSets<false>>},
      {"ARRAY_REVERSE", "ARRAY_REVERSE(array)", "The elements, last first.", SameArray({kArray}),
       EachBatch<Reverse>},
      {"ARRAY_SLICE", "ARRAY_SLICE(array, first [, last])",
       "The elements from `first` to `last`. A negative position counts from the end, and 0 is 1.",
       SameArray({kArray, kInt, {kInt, Value(-1)}}), EachBatch<Slice>},
      {"ARRAY_SORT", "ARRAY_SORT(array [, ascending [, nulls_first]])",
       "In order, ascending by default. NULL counts as the least, unless `nulls_first` says.",
       ResolveSort, EachBatch<Sort>},
      {"ARRAY_JOIN", "ARRAY_JOIN(strings, separator [, for_null])",
       "The strings with the separator between them. NULL elements are left out, or replaced.",
       ResolveJoin, EachBatch<Join>},
  };
}

}  // namespace moulin
