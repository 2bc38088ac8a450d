// Data types, and the units of time that intervals and time functions name.

#include <algorithm>
#include <limits>

#include "sql/grammar.h"

namespace moulin::sql {
namespace {

constexpr int kMaxLength = std::numeric_limits<int32_t>::max();

int ReadSize(TokenStream& in, std::string_view what, int fallback, int minimum, int maximum) {
  if (!in.Accept("(")) {
    return fallback;
  }
  const auto size = static_cast<int>(in.ExpectInteger(what, minimum, maximum));
  in.Expect(")");
  return size;
}

TypeName ReadDecimal(TokenStream& in) {
  TypeName type = {TypeKind::kDecimal, 10};
  if (in.Accept("(")) {
    type.precision = static_cast<int>(in.ExpectInteger("a precision", 1, 38));
    if (in.Accept(",")) {
      type.scale = static_cast<int>(in.ExpectInteger("a scale", 0, type.precision));
    }
    in.Expect(")");
  }
  return type;
}

TypeName ReadTimeType(TokenStream& in, TypeKind kind) {
  TypeName type = {kind, ReadSize(in, "a precision", kind == TypeKind::kTime ? 0 : 6, 0, 9)};
  in.Refuse({"WITH TIME ZONE"});
  if (kind == TypeKind::kTimestamp && in.Accept("WITH LOCAL TIME ZONE")) {
    type.kind = TypeKind::kTimestampLtz;
  } else if (kind != TypeKind::kTimestampLtz) {
    in.Accept("WITHOUT TIME ZONE");
  }
  return type;
}

TypeField ReadField(TokenStream& in) {
  TypeField field = {in.ExpectIdentifier("a field's name"), ReadType(in)};
  if (in.Peek().kind == TokenKind::kString || in.Accept("COMMENT")) {
    field.comment = in.ExpectString("a comment");
  }
  return field;
}

TypeName ReadRow(TokenStream& in) {
  TypeName type = {TypeKind::kRow};
  const std::string_view opener = in.ExpectAny({"<>", "<", "("});
  if (opener != "<>") {
    type.children = in.List(ReadField);
    in.Expect(opener == "<" ? ">" : ")");
  }
  return type;
}

TypeName ReadCollection(TokenStream& in, TypeKind kind) {
  TypeName type = {kind};
  in.Expect("<");
  type.children.push_back({.type = ReadType(in)});
  if (kind == TypeKind::kMap) {
    in.Expect(",");
    type.children.push_back({.type = ReadType(in)});
  }
  in.Expect(">");
  return type;
}

TypeName ReadBaseType(TokenStream& in) {
  // A longer phrase comes before any that it starts with.
  static constexpr std::pair<std::string_view, TypeKind> kNames[] = {
      {"BOOLEAN", TypeKind::kBoolean},
      {"TINYINT", TypeKind::kTinyInt},
      {"SMALLINT", TypeKind::kSmallInt},
      {"INT", TypeKind::kInt},
      {"INTEGER", TypeKind::kInt},
      {"BIGINT", TypeKind::kBigInt},
      {"FLOAT", TypeKind::kFloat},
      {"REAL", TypeKind::kFloat},
      {"DOUBLE PRECISION", TypeKind::kDouble},
      {"DOUBLE", TypeKind::kDouble},
      {"DECIMAL", TypeKind::kDecimal},
      {"DEC", TypeKind::kDecimal},
      {"NUMERIC", TypeKind::kDecimal},
      {"VARCHAR", TypeKind::kVarChar},
      {"CHARACTER VARYING", TypeKind::kVarChar},
      {"CHAR VARYING", TypeKind::kVarChar},
      {"CHARACTER", TypeKind::kChar},
      {"CHAR", TypeKind::kChar},
      {"VARBINARY", TypeKind::kVarBinary},
      {"BINARY VARYING", TypeKind::kVarBinary},
      {"BINARY", TypeKind::kBinary},
      {"DATE", TypeKind::kDate},
      {"TIME", TypeKind::kTime},
      {"TIMESTAMP", TypeKind::kTimestamp},
      {"TIMESTAMP_LTZ", TypeKind::kTimestampLtz},
      {"INTERVAL", TypeKind::kIntervalMillis},
      {"ARRAY", TypeKind::kArray},
      {"MULTISET", TypeKind::kMultiset},
      {"MAP", TypeKind::kMap},
      {"ROW", TypeKind::kRow},
      {"NULL", TypeKind::kNull},
  };
  in.Refuse({"RAW", "VARIANT", "STRUCTURED"});
  if (const std::string_view name = in.AcceptAny({"STRING", "BYTES"}); !name.empty()) {
    return {name == "STRING" ? TypeKind::kVarChar : TypeKind::kVarBinary, kMaxLength};
  }
  const auto* entry =
      std::ranges::find_if(kNames, [&](const auto& name) { return in.Accept(name.first); });
  if (entry == std::end(kNames)) {
    in.Fail("a data type");
  }
  switch (const TypeKind kind = entry->second) {
    case TypeKind::kDecimal:
      return ReadDecimal(in);
    case TypeKind::kChar:
    case TypeKind::kBinary:
      return {kind, ReadSize(in, "a length", 1, 1, kMaxLength)};
    // Flink's documentation says that these default to one, but its SQL parser leaves them open.
    case TypeKind::kVarChar:
    case TypeKind::kVarBinary:
      return {kind, ReadSize(in, "a length", kMaxLength, 1, kMaxLength)};
    case TypeKind::kTime:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampLtz:
      return ReadTimeType(in, kind);
    case TypeKind::kIntervalMillis: {
      const std::string_view unit = ReadIntervalQualifier(in).start;
      const bool months = unit == "YEAR" || unit == "QUARTER" || unit == "MONTH";
      return {months ? TypeKind::kIntervalMonths : kind};
    }
    case TypeKind::kArray:
    case TypeKind::kMultiset:
    case TypeKind::kMap:
      return ReadCollection(in, kind);
    case TypeKind::kRow:
      return ReadRow(in);
    default:
      return {kind};
  }
}

constexpr std::string_view kTimeUnits[] = {
    "MILLENNIUM", "CENTURY", "DECADE", "YEAR",   "QUARTER",     "MONTH",       "WEEK",
    "DAY",        "HOUR",    "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND", "NANOSECOND",
    "EPOCH",      "DOW",     "DOY",    "ISODOW", "ISOYEAR",
};

// The units that an interval may span, in order. Weeks and quarters stand alone.
constexpr std::string_view kIntervalFields[] = {"YEAR", "MONTH",  "",      "DAY",
                                                "HOUR", "MINUTE", "SECOND"};

std::string_view UnitName(const Token& token) {
  std::string_view word = token.kind == TokenKind::kWord ? token.text : std::string_view();
  if (word.starts_with("SQL_TSI_")) word.remove_prefix(std::string_view("SQL_TSI_").size());
  if (word.ends_with('S')) word.remove_suffix(1);
  return word == "DAYOFWEEK" ? "DOW" : word == "DAYOFYEAR" ? "DOY" : word;
}

bool IsIntervalRange(std::string_view start, std::string_view end) {
  const auto* first = std::ranges::find(kIntervalFields, start);
  const auto* last = std::ranges::find(kIntervalFields, end);
  return first < last && !end.empty() && last != std::end(kIntervalFields) &&
         std::find(first, last, "") == last;
}

}  // namespace

TypeName ReadType(TokenStream& in) {
  TokenStream::Level level(in);
  const Span begin = in.Peek().span;
  TypeName type = ReadBaseType(in);
  while (true) {
    // After RETURNING and its type, NULL may start NULL ON EMPTY.
    type.nullable = in.At("NULL ON") || in.AcceptAny({"NOT NULL", "NULL"}) != "NOT NULL";
    type.span = in.SpanFrom(begin);
    const std::string_view suffix = in.AcceptAny({"ARRAY", "MULTISET"});
    if (suffix.empty()) {
      return type;
    }
    level.Sink();
    TypeName collection = {suffix == "ARRAY" ? TypeKind::kArray : TypeKind::kMultiset};
    collection.children.push_back({.type = std::move(type)});
    type = std::move(collection);
  }
}

std::string_view ReadTimeUnit(TokenStream& in) {
  const std::string_view word = UnitName(in.Peek());
  for (const std::string_view unit : kTimeUnits) {
    if (in.Accept(unit)) {
      return unit;
    }
    if (unit == word) {
      in.Next();
      return unit;
    }
  }
  in.Fail("a unit of time, such as DAY");
}

IntervalQualifier ReadIntervalQualifier(TokenStream& in) {
  const Span begin = in.Peek().span;
  IntervalQualifier qualifier;
  qualifier.start = ReadTimeUnit(in);
  qualifier.end = qualifier.start;
  if (in.Accept("(")) {
    qualifier.precision = static_cast<int>(in.ExpectInteger("a precision", 1, 10));
    if (qualifier.start == "SECOND" && in.Accept(",")) {
      qualifier.fraction_digits = static_cast<int>(in.ExpectInteger("a precision", 0, 9));
    }
    in.Expect(")");
  }
  const bool valid = qualifier.start == "WEEK" || qualifier.start == "QUARTER" ||
                     std::ranges::count(kIntervalFields, qualifier.start) > 0;
  // Any other TO is not the interval's, as in FLOOR(t + INTERVAL '1' HOUR TO DAY).
  if (in.At("TO") && IsIntervalRange(qualifier.start, UnitName(in.Peek(1)))) {
    in.Next();
    qualifier.end = ReadTimeUnit(in);
    if (qualifier.end == "SECOND") {
      qualifier.fraction_digits = ReadSize(in, "a precision", qualifier.fraction_digits, 0, 9);
    }
  }
  if (!valid) {
    throw UserError(
        "An interval counts YEAR TO MONTH, DAY TO SECOND, a part of either, "
        "QUARTER or WEEK.")
        .At(in.SpanFrom(begin));
  }
  return qualifier;
}

}  // namespace moulin::sql
