#include "base/text.h"
#include "expr/characters.h"
#include "expr/functions/families.h"
#include "expr/like_pattern.h"
#include "expr/lists.h"
#include "expr/regex.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Text = std::string_view;

// The pattern of the latest row, or null if it is malformed.
class RegexArgument {
 public:
  Regex* Get(Text pattern) {
    std::optional<Regex>& regex = last_.For(pattern, Regex::Compile);
    return regex ? &*regex : nullptr;
  }

 private:
  LastMade<std::optional<Regex>> last_;
};

Regex RequireRegex(Text regex, Text as_written) {
  const std::optional<Regex> compiled = Regex::Compile(regex);
  if (!compiled) throw DataError("The pattern '{:.100}' is malformed.", as_written);
  return *compiled;
}

// The kernel of `text OPERATOR pattern ESCAPE escape`.
template <typename Make, typename Test>
Kernel EscapedPatternKernel(Make make, Test test) {
  using Made = std::invoke_result_t<Make, Text, Text>;
  return RowKernel(
      [=, by_escape = LastMade<LastMade<Made>>()](Text text, Text pattern, Text escape) mutable {
        LastMade<Made>& by_pattern = by_escape.For(escape, [](Text) { return LastMade<Made>(); });
        return test(by_pattern.For(pattern, [&](Text) { return make(pattern, escape); }), text);
      });
}

// Without ESCAPE, Flink takes a backslash for one, except in a literal that has no underscore.
Kernel CompileLike(const Expr& call, const EvalContext&) {
  const auto make = [is_literal = call.args[1]->IsLiteral()](Text pattern, Text escape) {
    const bool is_implied = escape.empty() && (!is_literal || pattern.find('_') != Text::npos);
    return LikePattern(pattern, is_implied ? "\\" : escape, is_implied);
  };
  return EscapedPatternKernel(
      make, [](const LikePattern& like, Text text) { return like.Matches(text); });
}

Kernel CompileSimilar(const Expr&, const EvalContext&) {
  return EscapedPatternKernel(
      [](Text pattern, Text escape) {
        return RequireRegex(SimilarToRegex(pattern, escape), pattern);
      },
      [](Regex& regex, Text text) { return regex.Find(text); });
}

Kernel CompileFind(const Expr&, const EvalContext&) {
  return RowKernel([patterns = RegexArgument()](Text text, Text pattern) mutable {
    Regex* regex = patterns.Get(pattern);
    return regex != nullptr && regex->Find(text);
  });
}

Kernel CompileCount(const Expr&, const EvalContext&) {
  return RowKernel(
      [patterns = RegexArgument()](Text text, Text pattern) mutable -> std::optional<int32_t> {
        Regex* regex = patterns.Get(pattern);
        if (regex == nullptr) return std::nullopt;
        int32_t count = 0;
        for (bool found = regex->Find(text); found; found = regex->FindNext()) ++count;
        return count;
      });
}

Kernel CompilePosition(const Expr&, const EvalContext&) {
  return RowKernel(
      [patterns = RegexArgument()](Text text, Text pattern) mutable -> std::optional<int32_t> {
        Regex* regex = patterns.Get(pattern);
        if (regex == nullptr) return std::nullopt;
        return regex->Find(text) ? CountCodePoints(text.substr(0, regex->begin())) + 1 : 0;
      });
}

bool HasGroup(const Regex* regex, int64_t group) {
  return regex != nullptr && group >= 0 && group <= regex->group_count();
}

Kernel CompileExtract(const Expr&, const EvalContext&) {
  return RowKernel([patterns = RegexArgument()](Text text, Text pattern, int32_t group) mutable {
    Regex* regex = patterns.Get(pattern);
    return HasGroup(regex, group) && regex->Find(text) ? regex->Group(group) : std::nullopt;
  });
}

ExprPtr ResolveSubstring(PendingCall& call) {
  Conform(call, {kText, kText});
  return MakeCall("REGEXP_EXTRACT", call.args);
}

void AppendOptional(ColumnBuilder& out, std::optional<Text> text) {
  if (!text) return out.AppendNull();
  out.AppendBytes(*text);
}

Kernel CompileExtractAll(const Expr& call, const EvalContext&) {
  return [type = call.type, patterns = RegexArgument()](Arguments& arguments) mutable {
    const std::vector<Column> columns = arguments.All();
    const Buffer validity = arguments.Validity();
    ColumnBuilder out(type);
    for (int row = 0; row < arguments.rows(); ++row) {
      const bool is_valid = !validity || GetBit(validity.get(), row);
      Regex* regex = is_valid ? patterns.Get(columns[1].BytesAt(row)) : nullptr;
      const auto group = columns[2].At<int32_t>(row);
      if (!HasGroup(regex, group)) {
        out.AppendNull();
        continue;
      }
      for (bool found = regex->Find(columns[0].BytesAt(row)); found; found = regex->FindNext()) {
        AppendOptional(out.items(), regex->Group(group));
      }
      out.EndList();
    }
    return out.Finish();
  };
}

Kernel CompileReplace(const Expr&, const EvalContext&) {
  return RowKernel([patterns = RegexArgument()](std::string& out, Text text, Text pattern,
                                                Text replacement) mutable {
    Regex* regex = patterns.Get(pattern);
    if (regex == nullptr) return false;
    size_t copied = 0;
    for (bool found = regex->Find(text); found; found = regex->FindNext()) {
      out.append(text.substr(copied, regex->begin() - copied)).append(replacement);
      CheckValueSize(out.size());
      copied = regex->end();
    }
    out += text.substr(copied);
    return true;
  });
}

// As Java's String.split: empty pieces at the end are dropped.
void SplitBy(Regex& separator, Text text, std::vector<Text>& pieces) {
  pieces.clear();
  size_t start = 0;
  for (bool found = separator.Find(text); found; found = separator.FindNext()) {
    if (separator.end() == 0) continue;
    pieces.push_back(text.substr(start, separator.begin() - start));
    start = separator.end();
  }
  pieces.push_back(text.substr(start));
  while (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
}

Kernel CompileTextToMap(const Expr& call, const EvalContext&) {
  return [type = call.type, separators = LastMade<Regex>(), assigners = LastMade<Regex>(),
          entries = std::vector<Text>()](Arguments& arguments) mutable {
    const auto compile = [](Text pattern) { return RequireRegex(pattern, pattern); };
    const std::vector<Column> columns = arguments.All();
    const Buffer validity = arguments.Validity();
    ColumnBuilder out(type);
    for (int row = 0; row < arguments.rows(); ++row) {
      if (validity && !GetBit(validity.get(), row)) {
        out.AppendNull();
        continue;
      }
      Regex& assigner = assigners.For(columns[2].BytesAt(row), compile);
      SplitBy(separators.For(columns[1].BytesAt(row), compile), columns[0].BytesAt(row), entries);
      for (const Text entry : entries) {
        const bool has_value = assigner.Find(entry);
        out.items().field(0).AppendBytes(has_value ? entry.substr(0, assigner.begin()) : entry);
        AppendOptional(out.items().field(1),
                       has_value ? std::optional(entry.substr(assigner.end())) : std::nullopt);
        out.items().EndStruct();
      }
      out.EndList();
    }
    return WithUniqueKeys(out.Finish());
  };
}

}  // namespace

Functions PatternFunctions() {
  const Type predicate = Type::Boolean().NotNull();
  const Type text = Type::String();
  const Resolver with_escape = Signature({kText, kText, {kText, Value("")}}, predicate);
  return {
      {"LIKE", "text [NOT] LIKE pattern [ESCAPE character]",
       "Whether all of it matches, where `_` is any character and `%` any run of them.",
       with_escape, CompileLike},
      {"SIMILAR TO", "text [NOT] SIMILAR TO pattern [ESCAPE character]",
       "As LIKE, with the classes, groups, choices and repeats of a regular expression.",
       with_escape, CompileSimilar},
      {"REGEXP", "REGEXP(text, regex)",
       "Whether any part matches a regular expression in Java's syntax. A malformed one gives "
       "FALSE "
       "here, and NULL in the functions below. A search that backtracks too much is an error.",
       Signature({kText, kText}, predicate), CompileFind},
      {"REGEXP_COUNT", "REGEXP_COUNT(text, regex)", "The number of matches.",
       Signature({kText, kText}, Type::Int()), CompileCount},
      {"REGEXP_INSTR", "REGEXP_INSTR(text, regex)", "Where the first match starts, or 0.",
       Signature({kText, kText}, Type::Int()), CompilePosition},
      {"REGEXP_SUBSTR", "REGEXP_SUBSTR(text, regex)", "The first match, or NULL.",
       ResolveSubstring},
      {"REGEXP_EXTRACT", "REGEXP_EXTRACT(text, regex [, group])",
       "That group of the first match, or NULL. Group 0, the default, is the whole match.",
       Signature({kText, kText, {kInt, Value(0)}}, text), CompileExtract},
      {"REGEXP_EXTRACT_ALL", "REGEXP_EXTRACT_ALL(text, regex [, group])",
       "The array of that group, by default 1, in every match.",
       Signature({kText, kText, {kInt, Value(1)}}, Type::Array(text)), CompileExtractAll},
      {"REGEXP_REPLACE", "REGEXP_REPLACE(text, regex, new)",
       "With `new` in place of every match. `$1` in it is plain text.",
       Signature({kText, kText, kText}, text), CompileReplace},
      {"STR_TO_MAP", "STR_TO_MAP(text [, between_entries, between_key_and_value])",
       "The map in text such as `a=1,b=2`. Both separators are regular expressions.",
       Signature({kText, {kText, Value(",")}, {kText, Value("=")}}, Type::Map(text, text)),
       CompileTextToMap},
  };
}

}  // namespace moulin
