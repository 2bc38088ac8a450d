#include <algorithm>
#include <map>

#include "base/base64.h"
#include "base/text.h"
#include "expr/characters.h"
#include "expr/functions/families.h"
#include "expr/json_document.h"
#include "expr/lists.h"
#include "expr/row_kernel.h"
#include "expr/value_text.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Text = std::string_view;

Column AsJson(const Column& values, const Type& type);

Text OrNull(const Column& jsons, int row) {
  return jsons.IsNull(row) ? "null" : jsons.BytesAt(row);
}

// Starts an element or member, after whatever `out` holds of its container.
void Separate(std::string& out) { out += out.size() > 1 ? "," : ""; }

void AppendMember(std::string& out, Text key, Text json) {
  Separate(out);
  AppendJsonString(out, key);
  out.append(":").append(json);
}

Column RowsAsJson(const Column& rows, const Type& type) {
  std::map<Text, Column> members;
  for (int i = 0; i < std::ssize(type.fields()); ++i) {
    members[type.fields()[i].name] = AsJson(rows.Field(i), type.fields()[i].type);
  }
  return GenerateText(rows.size(), rows.validity(), [&](std::string& out, int row) {
    out = "{";
    for (const auto& [key, jsons] : members) AppendMember(out, key, OrNull(jsons, row));
    out += '}';
  });
}

Column ListsAsJson(const Column& column, const Type& type) {
  const bool is_array = type.Is(TypeId::kArray);
  const Column lists = CompactLists(is_array ? column : WithSortedMaps(column, type));
  const Column& items = lists.items();
  const Column jsons =
      is_array ? AsJson(items, type.element()) : AsJson(items.Field(1), type.value());
  return GenerateText(lists.size(), lists.validity(), [&](std::string& out, int row) {
    out = is_array ? "[" : "{";
    for (const int item : ItemsOf(lists, row)) {
      if (is_array) {
        Separate(out);
        out += OrNull(jsons, item);
      } else {
        AppendMember(out, OrNull(items.children()[0], item), OrNull(jsons, item));
      }
    }
    out += is_array ? ']' : '}';
  });
}

// Flink writes a FLOAT with the digits of the DOUBLE that it equals.
Column Widened(const Column& floats) {
  ColumnBuilder doubles(Type::Double());
  for (int row = 0; row < floats.size(); ++row) {
    if (floats.IsNull(row)) {
      doubles.AppendNull();
    } else {
      doubles.Append(static_cast<double>(floats.At<float>(row)));
    }
  }
  return doubles.Finish();
}

// From the text that CAST gives to ISO 8601, without zeros at the end of the fraction.
void AppendIsoTimestamp(std::string& out, Text text, bool is_instant) {
  if (text.find('.') != Text::npos) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  out.append("\"").append(text).append(is_instant ? "Z\"" : "\"");
  std::ranges::replace(out, ' ', 'T');
}

Column AsJson(const Column& values, const Type& type) {
  if (type.Is(TypeId::kRow)) return RowsAsJson(values, type);
  if (type.IsNested()) return ListsAsJson(values, type);
  if (type.Is(TypeId::kFloat)) return AsJson(Widened(values), Type::Double());
  TimeZone utc;
  const Column texts =
      type.IsBinary() ? values : ValuesAsText(values, type, BytesStyle::kDecoded, utc);
  return GenerateText(texts.size(), texts.validity(), [&](std::string& out, int row) {
    const Text text = texts.BytesAt(row);
    if (type.Is(TypeId::kBoolean)) {
      out = text == "TRUE" ? "true" : "false";
    } else if (type.IsNumeric() && IsDigit(text.back())) {
      AppendJsonNumber(out, text);
    } else if (type.IsBinary()) {
      AppendBase64(out += '"', text);
      out += '"';
    } else if (type.IsTimestamp()) {
      AppendIsoTimestamp(out, text, type.Is(TypeId::kTimestampLtz));
    } else {
      AppendJsonString(out, text);
    }
  });
}

void CheckKeys(const Type& type) {
  if (type.layout() == Layout::kList && !type.Is(TypeId::kArray) && !type.key().IsString()) {
    throw UserError("JSON has only string keys, so it can't hold a {}.", type.Nullable());
  }
  for (const Field& field : type.fields()) CheckKeys(field.type);
}

// What another JSON constructor gives is JSON already.
ExprPtr ResolveString(PendingCall& call) {
  Conform(call, {kAny});
  const Expr& value = *call.args[0];
  if (value.IsCall("JSON") || value.IsCall("JSON_OBJECT") || value.IsCall("JSON_ARRAY")) {
    return call.args[0];
  }
  CheckKeys(value.type);
  return call.Returning(Type::String().NotNull());
}

Kernel CompileString(const Expr& call, const EvalContext&) {
  return [type = call.args[0]->type](Arguments& arguments) { return AsJson(arguments[0], type); };
}

// The values of the call that this gives are JSON texts.
ExprPtr ResolveConstructor(PendingCall& call) {
  const bool is_object = call.name == "JSON_OBJECT";
  call.SymbolAt(0);
  call.Require(!is_object || call.size() % 2 == 1);
  for (size_t i = 1; i < call.size(); ++i) {
    if (is_object && i % 2 == 1) {
      if (!call.type(i).IsString() || call.type(i).nullable()) {
        throw UserError("A key of JSON_OBJECT must be a string that can't be NULL. Use COALESCE.");
      }
    } else {
      call.args[i] = MakeCall("JSON_STRING", {call.args[i]});
    }
  }
  return call.ReturningExactly(Type::String().NotNull());
}

Column BuildObjects(Arguments& arguments) {
  const std::vector<Column> columns = arguments.All();
  const bool keep_nulls = columns[0].BytesAt(0) == "NULL";
  std::vector<std::pair<Text, size_t>> members;  // each key, and the argument that is its value
  return GenerateText(arguments.rows(), {}, [&](std::string& out, int row) {
    members.clear();
    for (size_t value = 2; value < columns.size(); value += 2) {
      if (!keep_nulls && columns[value].IsNull(row)) continue;
      members.emplace_back(OrNull(columns[value - 1], row), value);
    }
    std::ranges::sort(members);
    out = "{";
    for (size_t i = 0; i < members.size(); ++i) {
      const auto [key, value] = members[i];
      const bool is_overridden = i + 1 < members.size() && members[i + 1].first == key;
      if (!is_overridden) AppendMember(out, key, OrNull(columns[value], row));
    }
    out += '}';
  });
}

Column BuildArrays(Arguments& arguments) {
  const std::vector<Column> columns = arguments.All();
  const bool keep_nulls = columns[0].BytesAt(0) == "NULL";
  return GenerateText(arguments.rows(), {}, [&](std::string& out, int row) {
    out = "[";
    for (const Column& jsons : std::span(columns).subspan(1)) {
      if (!keep_nulls && jsons.IsNull(row)) continue;
      Separate(out);
      out += OrNull(jsons, row);
    }
    out += ']';
  });
}

Kernel CompileNormalise(const Expr&, const EvalContext&) {
  return RowKernel([document = JsonDocument()](std::string& out, Text text) mutable {
    if (Trim(text).empty()) return false;
    if (!document.Parse(text))
      throw DataError("JSON() was given '{:.100}', which is not JSON.", text);
    document.Write(out, JsonDocument::kRoot);
    return true;
  });
}

// Unlike the other functions, this one escapes slashes and all that is not ASCII.
void QuoteAsAscii(std::string& out, Text text) {
  std::string quoted;
  AppendJsonString(quoted, text);
  ForEachUtf16Unit(quoted, [&](uint32_t unit) {
    if (unit < 0x80) {
      out.append(unit == '/' ? "\\" : "").append(1, static_cast<char>(unit));
    } else {
      out += fmt::format("\\u{:04x}", unit);
    }
  });
}

}  // namespace

Functions JsonBuildFunctions() {
  return {
      {"JSON_STRING", "JSON_STRING(value)", "The value as JSON text.", ResolveString,
       CompileString},
      {"JSON_OBJECT", "JSON_OBJECT([KEY] key VALUE value, ... [NULL | ABSENT ON NULL])",
       "An object, with its keys in order. NULL values are kept unless ABSENT is given.",
       ResolveConstructor, EachBatch<BuildObjects>},
      {"JSON_ARRAY", "JSON_ARRAY(value, ... [NULL | ABSENT ON NULL])",
       "An array. NULL values are left out unless NULL ON NULL is given.", ResolveConstructor,
       EachBatch<BuildArrays>},
      {"JSON", "JSON(text)",
       "Marks text as JSON, so that JSON_OBJECT and JSON_ARRAY don't quote it. Blank text is NULL.",
       Signature({kText}, Type::String()), CompileNormalise},
      {"JSON_QUOTE", "JSON_QUOTE(text)", "The text as a JSON string, in ASCII.",
       Signature({kText}, Type::String().NotNull()), EachRow<QuoteAsAscii>},
  };
}

}  // namespace moulin
