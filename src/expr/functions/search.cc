#include <algorithm>

#include "base/text.h"
#include "expr/characters.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Text = std::string_view;

int32_t PositionAt(Text text, size_t offset) {
  return offset == Text::npos ? 0
                              : static_cast<int32_t>(CountCodePoints(text.substr(0, offset))) + 1;
}

int32_t Locate(Text wanted, Text text, int32_t start) {
  if (wanted.empty()) return 1;
  return PositionAt(text, text.find(wanted, SkipCharacters(text, int64_t{start} - 1)));
}

// A negative start counts from the end, and the search then goes backward.
int32_t FindOccurrence(Text text, Text wanted, int32_t start, int32_t occurrence) {
  if (occurrence <= 0) throw DataError("INSTR counts occurrences from 1, not {}.", occurrence);
  if (start == 0) return 0;
  if (wanted.empty()) return 1;
  if (start < 0)
    text = CharacterRange(text, 0, static_cast<int64_t>(CountCodePoints(text)) + start + 1);
  size_t offset =
      start < 0 ? text.rfind(wanted) : text.find(wanted, SkipCharacters(text, start - 1));
  for (; occurrence > 1 && offset != Text::npos; --occurrence) {
    if (start < 0 && offset == 0) return 0;
    offset = start < 0 ? text.rfind(wanted, offset - 1) : text.find(wanted, offset + 1);
  }
  return PositionAt(text, offset);
}

bool StartsWith(Text text, Text prefix) { return text.starts_with(prefix); }
bool EndsWith(Text text, Text suffix) { return text.ends_with(suffix); }

ExprPtr ResolveAffixTest(PendingCall& call) {
  Conform(call, {kTextOrBinary, kTextOrBinary});
  call.Require(call.type(0).IsString() == call.type(1).IsString());
  return call.Returning(Type::Boolean().NotNull());
}

size_t Find(Text text, Text wanted) {
  return wanted.size() == 1 ? text.find(wanted[0]) : text.find(wanted);
}

// Calls `visit(piece, is_last)` for the text between separators. An empty separator lies between
// each two characters.
template <typename Visit>
void ForEachPiece(Text text, Text separator, Visit visit) {
  while (true) {
    const size_t end = separator.empty() ? SkipCharacters(text, 1) : Find(text, separator);
    const bool is_last = end >= text.size();
    visit(text.substr(0, end), is_last);
    if (is_last) return;
    text.remove_prefix(end + separator.size());
  }
}

// Writes straight into the column, since it is often the costliest part of a query.
Column Replace(Arguments& arguments) {
  const Column& texts = arguments[0];
  const Column& olds = arguments[1];
  const Column& news = arguments[2];
  ColumnBuilder out(Layout::kBytes);
  BufferBuilder& bytes = out.bytes();
  bytes.Reserve(AllBytes(texts).size());
  for (int row = 0; row < arguments.rows(); ++row) {
    const Text text = texts.BytesAt(row);
    const Text old = olds.BytesAt(row);
    const Text replacement = news.BytesAt(row);
    const size_t start = bytes.size();
    if (old.empty() && !text.empty()) bytes.AppendBytes(replacement.data(), replacement.size());
    ForEachPiece(text, old, [&](Text piece, bool is_last) {
      bytes.AppendBytes(piece.data(), piece.size());
      if (replacement.empty() || (is_last && !old.empty())) return;
      bytes.AppendBytes(replacement.data(), replacement.size());
      CheckValueSize(bytes.size() - start);
    });
    out.EndBytes();
  }
  return out.Finish().WithValidity(arguments.Validity());
}

ExprPtr ResolveTranslate(PendingCall& call) {
  Conform(call, {kText, kText, kText});
  for (size_t i = 1; i < 3; ++i) {
    call.args[i] = MakeCall("COALESCE", {call.args[i], MakeLiteral(Value(""), Type::String())});
  }
  return call.Returning(Type::String());
}

void Translate(std::string& out, Text text, Text from, Text to) {
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    const int32_t position = PositionAt(from, from.find(character));
    out += position == 0 ? character : CharacterRange(to, position - 1, 1);
  }
}

Column SplitTexts(Arguments& arguments) {
  const Column& texts = arguments[0];
  const Column& separators = arguments[1];
  ColumnBuilder out(Type::Array(Type::String()));
  for (int row = 0; row < arguments.rows(); ++row) {
    if (texts.LengthAt(row) > 0) {
      ForEachPiece(texts.BytesAt(row), separators.BytesAt(row),
                   [&](Text piece, bool) { out.items().AppendBytes(piece); });
    }
    out.EndList();
  }
  return out.Finish().WithValidity(arguments.Validity());
}

ExprPtr ResolveSplitIndex(PendingCall& call) {
  if (call.size() == 3 && call.type(1).IsInteger()) call.args[1] = MakeCall("CHR", {call.args[1]});
  return Signature({kText, kText, kInt}, Type::String())(call);
}

std::optional<Text> SplitIndex(Text text, Text separator, int32_t index) {
  if (text.empty() || index < 0) return std::nullopt;
  for (;; --index) {
    const size_t end = separator.empty() ? text.find_first_of(" \t\n\r") : Find(text, separator);
    if (index == 0) return text.substr(0, end);
    if (end == Text::npos) return std::nullopt;
    text.remove_prefix(end + std::max<size_t>(separator.size(), 1));
  }
}

}  // namespace

Functions SearchFunctions() {
  const Type integer = Type::Int().NotNull();
  return {
      {"LOCATE", "LOCATE(wanted, text [, start])", "Where `wanted` first occurs in the text, or 0.",
       Signature({kText, kText, {kInt, Value(1)}}, integer), EachRow<Locate>},
      {"POSITION", "POSITION(wanted IN text [FROM start])", "The same as LOCATE.",
       SynonymOf("LOCATE")},
      {"INSTR", "INSTR(text, wanted [, start [, occurrence]])",
       "Where that occurrence of `wanted` is, or 0. A negative start searches back from the end.",
       Signature({kText, kText, {kInt, Value(1)}, {kInt, Value(1)}}, integer),
       EachRow<FindOccurrence>},
      {"STARTSWITH", "STARTSWITH(text, prefix)", "Whether it starts so. Both may be binary.",
       ResolveAffixTest, EachRow<StartsWith>},
      {"ENDSWITH", "ENDSWITH(text, suffix)", "Whether it ends so. Both may be binary.",
       ResolveAffixTest, EachRow<EndsWith>},
      {"REPLACE", "REPLACE(text, old, new)", "With `new` in place of every `old`.",
       Signature({kText, kText, kText}, Type::String().NotNull()), EachBatch<Replace>},
      {"TRANSLATE", "TRANSLATE(text, from, to)",
       "Each character of `from` becomes the one at its position in `to`, or goes if there is "
       "none. A NULL `from` or `to` counts as empty.",
       ResolveTranslate, EachRow<Translate>},
      {"SPLIT", "SPLIT(text, separator)",
       "The array of the pieces between separators. An empty separator gives the characters.",
       Signature({kText, kText}, Type::Array(Type::String())), EachBatch<SplitTexts>},
      {"SPLIT_INDEX", "SPLIT_INDEX(text, separator, index)",
       "The piece at that index, counting from 0, or NULL if there is none.", ResolveSplitIndex,
       EachRow<SplitIndex>},
  };
}

}  // namespace moulin
