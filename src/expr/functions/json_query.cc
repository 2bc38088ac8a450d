#include "base/text.h"
#include "data/floating_text.h"
#include "expr/functions/families.h"
#include "expr/json_path.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Kind = JsonNode::Kind;
using Text = std::string_view;

// What a path finds. Where it finds nothing, a lax path is empty and a strict one is in error.
struct Found {
  enum Outcome : uint8_t { kValue, kEmpty, kError };
  Outcome outcome;
  int node = 0;
};

class Finder {
 public:
  JsonDocument& document() { return document_; }
  Found Miss() { return {path_.made()->is_lax() ? Found::kEmpty : Found::kError}; }

  Found Find(Text json, Text path_text) {
    JsonPath& path = path_.For(path_text, [](Text text) { return JsonPath(text); });
    const std::optional<int> node = document_.Parse(json) ? path.Find(document_) : std::nullopt;
    return node && document_[*node].kind != Kind::kNull ? Found{Found::kValue, *node} : Miss();
  }

 private:
  JsonDocument document_;
  LastMade<JsonPath> path_;
};

[[noreturn]] void FailLookUp(Text name, Text json, Text path) {
  throw DataError("{} finds no fitting value at '{}' in '{:.100}'.", name, path, json);
}

const std::string& SymbolOf(const Expr& call, size_t index) {
  return call.args[index]->value.bytes();
}

Kernel CompileIsJson(const Expr& call, const EvalContext&) {
  return [wanted = SymbolOf(call, 1), document = JsonDocument()](Arguments& arguments) mutable {
    const Column& texts = arguments[0];
    return GenerateValid(texts.size(), {}, [&](int row) {
      if (texts.IsNull(row) || !document.Parse(texts.BytesAt(row))) return false;
      const JsonNode& root = document[JsonDocument::kRoot];
      return wanted == "VALUE" || wanted == (root.is_scalar()            ? "SCALAR"
                                             : root.kind == Kind::kArray ? "ARRAY"
                                                                         : "OBJECT");
    });
  };
}

ExprPtr ResolveIsJson(PendingCall& call) {
  Conform(call, {kText, kSymbol});
  return call.ReturningExactly(Type::Boolean().NotNull());
}

Kernel CompileExists(const Expr&, const EvalContext&) {
  return RowKernel(
      [finder = Finder()](Text json, Text path, Text on_error) mutable -> std::optional<bool> {
        const Found found = finder.Find(json, path);
        if (found.outcome != Found::kError) return found.outcome == Found::kValue;
        if (on_error == "ERROR") FailLookUp("JSON_EXISTS", json, path);
        return on_error == "UNKNOWN" ? std::nullopt : std::optional(on_error == "TRUE");
      });
}

ExprPtr ResolveValue(PendingCall& call) {
  Conform(call, {kText, kText, kAny, kSymbol, kAny, kSymbol, kAny});
  const Type type = call.type(2).IsString() ? Type::String() : call.type(2);
  if (!type.IsString() && !type.Is(TypeId::kBoolean) && !type.Is(TypeId::kInt) &&
      !type.Is(TypeId::kDouble)) {
    throw UserError("JSON_VALUE returns a STRING, BOOLEAN, INT or DOUBLE. CAST its text to {}.",
                    type);
  }
  call.CoerceAt(4, type);
  call.CoerceAt(6, type);
  return call.Returning(type.Nullable());
}

// False if the scalar is not of the column's type.
bool AppendScalar(JsonDocument& document, int node, std::string& scratch, ColumnBuilder& out) {
  const JsonNode& value = document[node];
  if (out.layout() == Layout::kBytes) {
    scratch.clear();
    document.WriteText(scratch, node);
    out.AppendBytes(scratch);
  } else if (out.layout() == Layout::kBits && value.kind == Kind::kBoolean) {
    out.Append(value.text == "true");
  } else if (out.layout() == Layout::kDouble && value.kind == Kind::kNumber) {
    out.Append(*ParseFloating<double>(value.text));
  } else {
    const std::optional<int64_t> number = ParseInt64(value.text);
    const bool is_int =
        value.kind == Kind::kNumber && number && *number == static_cast<int32_t>(*number);
    if (out.layout() != Layout::kInt32 || !is_int) return false;
    out.AppendInteger(*number);
  }
  return true;
}

Kernel CompileValue(const Expr& call, const EvalContext&) {
  return [call, finder = Finder(), scratch = std::string()](Arguments& arguments) mutable {
    const std::vector<Column> columns = arguments.All();
    ColumnBuilder out(call.type);
    for (int row = 0; row < arguments.rows(); ++row) {
      if (columns[0].IsNull(row) || columns[1].IsNull(row)) {
        out.AppendNull();
        continue;
      }
      const Text json = columns[0].BytesAt(row);
      const Text path = columns[1].BytesAt(row);
      Found found = finder.Find(json, path);
      if (found.outcome == Found::kValue) {
        const bool is_scalar = finder.document()[found.node].is_scalar();
        if (is_scalar && AppendScalar(finder.document(), found.node, scratch, out)) continue;
        found = is_scalar ? Found{Found::kError} : finder.Miss();
      }
      const size_t behaviour = found.outcome == Found::kEmpty ? 3 : 5;
      if (SymbolOf(call, behaviour) == "ERROR") FailLookUp("JSON_VALUE", json, path);
      out.AppendRow(columns[behaviour + 1], row);
    }
    return out.Finish();
  };
}

ExprPtr ResolveQuery(PendingCall& call) {
  Conform(call, {kText, kText, kAny, kSymbol, kSymbol, kSymbol});
  const Type& type = call.type(2);
  if (type.IsString()) return call.Returning(Type::String());
  if (!type.Is(TypeId::kArray) || !type.element().IsString() ||
      call.SymbolAt(4) == "EMPTY OBJECT" || call.SymbolAt(5) == "EMPTY OBJECT") {
    throw UserError(
        "JSON_QUERY returns a STRING, or an ARRAY<STRING> with no EMPTY OBJECT clause.");
  }
  return call.Returning(Type::Array(Type::String()));
}

class QueryKernel {
 public:
  explicit QueryKernel(Expr call) : call_(std::move(call)) {}

  Column operator()(Arguments& arguments) {
    const Column& jsons = arguments[0];
    const Column& paths = arguments[1];
    ColumnBuilder out(call_.type);
    for (int row = 0; row < arguments.rows(); ++row) {
      const bool is_null = jsons.IsNull(row) || paths.IsNull(row);
      const auto node = is_null ? std::nullopt : Query(jsons.BytesAt(row), paths.BytesAt(row));
      if (!node) {
        out.AppendNull();
      } else if (call_.type.IsString()) {
        out.AppendBytes(TextOf(*node));
      } else {
        AppendElements(*node, out);
      }
    }
    return out.Finish();
  }

 private:
  std::optional<int> Query(Text json, Text path) {
    JsonDocument& document = finder_.document();
    Found found = finder_.Find(json, path);
    if (found.outcome == Found::kValue) {
      const std::string& wrapper = SymbolOf(call_, 3);
      const JsonNode value = document[found.node];
      if (wrapper == "WITH UNCONDITIONAL" || (wrapper != "WITHOUT" && value.kind != Kind::kArray)) {
        return document.AddContainer(Kind::kArray, {&found.node, 1});
      }
      if (value.kind == Kind::kArray || (value.kind == Kind::kObject && call_.type.IsString())) {
        return found.node;
      }
      found = finder_.Miss();
    }
    const std::string& behaviour = SymbolOf(call_, found.outcome == Found::kEmpty ? 4 : 5);
    if (behaviour == "ERROR") FailLookUp("JSON_QUERY", json, path);
    if (behaviour == "NULL") return std::nullopt;
    return document.AddContainer(behaviour == "EMPTY ARRAY" ? Kind::kArray : Kind::kObject, {});
  }

  Text TextOf(int node) {
    text_.clear();
    finder_.document().WriteText(text_, node);
    return text_;
  }

  void AppendElements(int array, ColumnBuilder& out) {
    elements_.clear();
    finder_.document().AppendChildren(array, elements_);
    for (const int element : elements_) {
      if (finder_.document()[element].kind == Kind::kNull) {
        out.items().AppendNull();
      } else {
        out.items().AppendBytes(TextOf(element));
      }
    }
    out.EndList();
  }

  Expr call_;
  Finder finder_;
  std::string text_;
  std::vector<int> elements_;
};

Kernel CompileQuery(const Expr& call, const EvalContext&) { return QueryKernel(call); }

Kernel CompileUnquote(const Expr&, const EvalContext&) {
  return RowKernel([document = JsonDocument()](Text text) mutable {
    const bool is_string = text.starts_with('"') && text.ends_with('"') && document.Parse(text);
    return is_string ? document[JsonDocument::kRoot].text : text;
  });
}

}  // namespace

Functions JsonQueryFunctions() {
  return {
      {"IS JSON", "text IS [NOT] JSON [VALUE | SCALAR | ARRAY | OBJECT]",
       "Whether it is JSON of that kind. FALSE for NULL.", ResolveIsJson, CompileIsJson},
      {"JSON_EXISTS", "JSON_EXISTS(json, path [TRUE | FALSE | UNKNOWN | ERROR ON ERROR])",
       "Whether the path leads to a value other than null. A path has `$`, `.key`, `['key']`, "
       "`[0]`, "
       "`[0, 2]`, `[1:3]`, `*`, `..`, `[?(@.key > 1)]` and `.length()`. Finding nothing is an "
       "error, "
       "unless the path starts with `lax`, which makes it empty.",
       Signature({kText, kText, kSymbol}, Type::Boolean()), CompileExists},
      {"JSON_VALUE",
       "JSON_VALUE(json, path [RETURNING type] [NULL | ERROR | DEFAULT value ON EMPTY | ERROR] "
       "...)",
       "The scalar at the path, as a STRING, BOOLEAN, INT or DOUBLE.", ResolveValue, CompileValue},
      {"JSON_QUERY",
       "JSON_QUERY(json, path [RETURNING ARRAY<STRING>] [WITH [CONDITIONAL] ARRAY WRAPPER] "
       "[NULL | ERROR | EMPTY ARRAY | EMPTY OBJECT ON EMPTY | ERROR] ...)",
       "The array or object at the path, as JSON text with its keys in order.", ResolveQuery,
       CompileQuery},
      {"JSON_UNQUOTE", "JSON_UNQUOTE(text)",
       "The content of a JSON string. Other text stays as it is.",
       Signature({kText}, Type::String().NotNull()), CompileUnquote},
  };
}

}  // namespace moulin
