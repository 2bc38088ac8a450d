#pragma once

#include "sql/expression.h"

// The syntax tree of queries. A pointer that the grammar makes optional is null when absent.
namespace moulin::sql {

struct Relation;
using RelationPtr = std::shared_ptr<const Relation>;

// 'key' = 'value', in a WITH clause or a hint.
struct Property {
  std::string key;
  std::string value;
  Span span;
};
using Properties = std::vector<Property>;

// One hint of a `/*+ ... */` comment: NAME, NAME(a, b) or NAME('key' = 'value').
struct Hint {
  std::string name;  // in upper case
  std::vector<std::string> arguments;
  Properties options;
  Span span;
};

// A table, a view or a WITH item.
struct TableReference {
  Path name;
  std::vector<Hint> hints;
};

struct DerivedTable {
  QueryPtr query;
  bool lateral = false;
};

// Exactly one of `value`, `table` and `descriptor` is set.
struct TableArgument {
  std::optional<Identifier> name;  // from `name => ...`
  ExpressionPtr value;
  RelationPtr table;  // TABLE t, TABLE (query) or (query)
  Expressions partition_by;
  std::vector<Identifier> descriptor;
  Span span;
};

// TUMBLE(...) and the like, with or without TABLE(...) around it.
struct TableFunction {
  std::string name;  // in upper case
  std::vector<TableArgument> arguments;
  bool lateral = false;
};

struct Unnest {
  Expressions collections;
  bool with_ordinality = false;
};

// A comma is a kCross join. CROSS APPLY is one too, and OUTER APPLY is LEFT JOIN ... ON TRUE.
struct Join {
  enum class Kind : uint8_t { kCross, kInner, kLeft, kRight, kFull };
  Kind kind = Kind::kCross;
  RelationPtr left;
  RelationPtr right;
  // Every kind but kCross has exactly one of these three.
  ExpressionPtr condition;
  std::vector<Identifier> using_columns;
  bool natural = false;
};

// An item of FROM.
struct Relation {
  std::variant<TableReference, DerivedTable, TableFunction, Unnest, Join> node;
  ExpressionPtr as_of;  // FOR SYSTEM_TIME AS OF
  std::optional<Identifier> alias;
  std::vector<Identifier> column_aliases;
  Span span;
};

struct SelectItem {
  ExpressionPtr expression;
  std::optional<Identifier> alias;
};

struct NamedWindow {
  Identifier name;
  Window window;
};

// `TABLE t` is read as `SELECT * FROM t`.
struct Select {
  std::vector<Hint> hints;
  bool distinct = false;
  std::vector<SelectItem> items;
  RelationPtr from;
  ExpressionPtr where;
  Expressions group_by;
  ExpressionPtr having;
  std::vector<NamedWindow> windows;
  ExpressionPtr qualify;
};

struct Values {
  std::vector<Expressions> rows;
};

struct SetOperation {
  enum class Kind : uint8_t { kUnion, kIntersect, kExcept };
  Kind kind = Kind::kUnion;
  bool all = false;
  QueryPtr left;
  QueryPtr right;
};

struct WithItem {
  Identifier name;
  std::vector<Identifier> columns;
  QueryPtr query;
};

struct Query {
  std::vector<WithItem> with;
  // A QueryPtr is a query in parentheses, which may have clauses of its own.
  std::variant<Select, Values, SetOperation, QueryPtr> body;
  std::vector<OrderItem> order_by;
  std::optional<int64_t> limit;  // or FETCH
  std::optional<int64_t> offset;
  Span span;
};

}  // namespace moulin::sql
