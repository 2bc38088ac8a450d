#include <utf8proc.h>

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "data/floating_text.h"
#include "expr/characters.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Text = std::string_view;

Column CharacterLength(Arguments& arguments) {
  const Column& texts = arguments[0];
  if (IsAscii(AllBytes(texts))) {
    const int32_t* offsets = texts.offsets();
    return Generate(texts.size(), texts.validity(),
                    [=](int row) { return offsets[row + 1] - offsets[row]; });
  }
  return Generate(texts.size(), texts.validity(), [&](int row) {
    return static_cast<int32_t>(CountCodePoints(texts.BytesAt(row)));
  });
}

constexpr char ChangeAsciiCase(char c, bool upper) {
  const char first = upper ? 'a' : 'A';
  return static_cast<uint8_t>(c - first) < 26 ? static_cast<char>(c ^ 0x20) : c;
}

template <bool kUpper>
void ChangeCase(std::string& out, Text text) {
  if (!IsAscii(text)) return kUpper ? AppendUpper(out, text) : AppendLower(out, text);
  out = text;
  for (char& c : out) c = ChangeAsciiCase(c, kUpper);
}

// As in Flink, only ASCII letters and digits make up words.
void Capitalise(std::string& out, Text text) {
  bool in_word = false;
  for (const char c : text) {
    out += ChangeAsciiCase(c, !in_word);
    in_word = IsDigit(c) || ChangeAsciiCase(c, true) != ChangeAsciiCase(c, false);
  }
}

ExprPtr ResolveSameType(PendingCall& call) {
  Conform(call, {kText});
  return call.Returning(call.type(0));
}

// For a function that gives a part of its first argument.
Resolver PartOfText(std::vector<Parameter> parameters) {
  return [parameters = std::move(parameters)](PendingCall& call) {
    Conform(call, parameters);
    return call.Returning(Type(TypeId::kVarchar, std::max(call.type(0).length(), 1)));
  };
}

std::optional<Text> Substring(Text text, int32_t start, int32_t length) {
  if (length < 0) return std::nullopt;
  const int64_t skipped =
      start < 0 ? static_cast<int64_t>(CountCodePoints(text)) + start : std::max(start - 1, 0);
  return skipped < 0 ? "" : CharacterRange(text, skipped, length);
}

Text Left(Text text, int32_t count) { return CharacterRange(text, 0, count); }

Text Right(Text text, int32_t count) {
  return text.substr(SkipCharacters(text, static_cast<int64_t>(CountCodePoints(text)) - count));
}

template <bool kLeading, bool kTrailing>
Text TrimSet(Text text, Text characters) {
  for (Text rest = text; kLeading && !rest.empty(); text = rest) {
    if (characters.find(TakeCharacter(rest)) == Text::npos) break;
  }
  while (kTrailing && !text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && IsUtf8Continuation(text[last])) --last;
    if (characters.find(text.substr(last)) == Text::npos) break;
    text = text.substr(0, last);
  }
  return text;
}

ExprPtr ResolveTrim(PendingCall& call) {
  Conform(call, {kSymbol, kText, kText});
  const std::string& side = call.SymbolAt(0);
  const char* name = side == "LEADING" ? "LTRIM" : side == "TRAILING" ? "RTRIM" : "BTRIM";
  return PendingCall{name, "", {call.args[2], call.args[1]}}.Returning(
      Type(TypeId::kVarchar, std::max(call.type(2).length(), 1)).NotNull());
}

template <bool kLeft>
bool Pad(std::string& out, Text text, int32_t length, Text padding) {
  if (length < 0 || padding.empty()) return false;
  CheckValueSize(length);
  text = Left(text, length);
  if (!kLeft) out = text;
  Text rest;
  for (auto count = static_cast<int64_t>(CountCodePoints(text)); count < length; ++count) {
    if (rest.empty()) rest = padding;
    out += TakeCharacter(rest);
  }
  if (kLeft) out += text;
  return true;
}

void RepeatText(std::string& out, Text text, int32_t count) {
  if (count <= 0 || text.empty()) return;
  CheckValueSize(text.size() * count);
  for (; count > 0; --count) out += text;
}

void Reverse(std::string& out, Text text) {
  out.resize(text.size());
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    character.copy(out.data() + text.size(), character.size());
  }
}

ExprPtr ResolveOverlay(PendingCall& call) {
  if (call.size() == 3) call.args.push_back(MakeCall("CHAR_LENGTH", {Reused(call.args[1])}));
  return Signature({kText, kText, kInt, kInt}, Type::String().NotNull())(call);
}

void Overlay(std::string& out, Text text, Text insert, int32_t start, int32_t length) {
  const size_t begin = start > 0 ? SkipCharacters(text, start - 1) : text.size();
  out = text.substr(0, begin);
  if (begin == text.size()) return;
  out += insert;
  if (length >= 0) out += CharacterRange(text.substr(begin), length, INT32_MAX);
}

void ConformAll(PendingCall& call) {
  call.RequireCount(1);
  for (size_t i = 0; i < call.size(); ++i) ConformAt(call, i, kText);
}

ExprPtr ResolveConcat(PendingCall& call) {
  ConformAll(call);
  return call.Returning(Type::String().NotNull());
}

ExprPtr ResolveConcatOperator(PendingCall& call) {
  Conform(call, {kText, kText});
  const bool is_fixed = call.type(0).Is(TypeId::kChar) && call.type(1).Is(TypeId::kChar);
  const int64_t length = int64_t{call.type(0).length()} + call.type(1).length();
  const Type type(is_fixed ? TypeId::kChar : TypeId::kVarchar,
                  static_cast<int>(std::min<int64_t>(length, Type::kMaxLength)));
  return call.Returning(type.NotNull());
}

Column ConcatTexts(Arguments& arguments) {
  const std::vector<Column> parts = arguments.All();
  return GenerateText(arguments.rows(), arguments.Validity(), [&](std::string& out, int row) {
    for (const Column& part : parts) out += part.BytesAt(row);
  });
}

ExprPtr ResolveJoin(PendingCall& call) {
  ConformAll(call);
  return call.Returning(Type::String());
}

Column JoinTexts(Arguments& arguments) {
  const std::vector<Column> parts = arguments.All();
  return GenerateText(arguments.rows(), parts[0].validity(), [&](std::string& out, int row) {
    Text separator;
    for (size_t i = 1; i < parts.size(); ++i) {
      if (parts[i].IsNull(row)) continue;
      out.append(separator).append(parts[i].BytesAt(row));
      separator = parts[0].BytesAt(row);
    }
  });
}

ExprPtr ResolveElt(PendingCall& call) {
  call.RequireCount(2);
  ConformAt(call, 0, kBigInt);
  ExprList branches;
  for (size_t i = 1; i < call.size(); ++i) {
    ConformAt(call, i, kTextOrBinary);
    const ExprPtr position = MakeLiteral(Value(static_cast<int64_t>(i)), Type::BigInt());
    branches.insert(branches.end(),
                    {MakeCall("=", {Reused(call.args[0]), position}), call.args[i]});
  }
  branches.push_back(MakeLiteral(Value(), Type()));
  return MakeCall("CASE", std::move(branches));
}

int32_t FirstCodePoint(Text text) {
  return text.empty() ? 0 : static_cast<int32_t>(TakeCodePoint(text));
}

void CharacterOf(std::string& out, int64_t code) {
  if (code >= 0) AppendUtf8(code % 256, out);
}

template <bool (*kTest)(char32_t)>
bool AllCharacters(Text text) {
  const bool has_any = !text.empty();
  while (!text.empty()) {
    if (!kTest(TakeCodePoint(text))) return false;
  }
  return has_any;
}

bool IsDecimalDigit(char32_t c) {
  return utf8proc_category(static_cast<int32_t>(c)) == UTF8PROC_CATEGORY_ND;
}

bool IsNumberText(Text text) { return ParseFloating<double>(text).has_value(); }

ExprPtr ResolveTextTest(PendingCall& call) {
  Conform(call, {kAny});
  call.CoerceAt(0, Type::String());
  return call.ReturningExactly(Type::Boolean().NotNull());
}

template <bool (*kTest)(Text)>
Column TestTexts(Arguments& arguments) {
  const Column& texts = arguments[0];
  return Generate(texts.size(), {},
                  [&](int row) { return !texts.IsNull(row) && kTest(texts.BytesAt(row)); });
}

}  // namespace

Functions StringFunctions() {
  const Type text = Type::String().NotNull();
  const Type integer = Type::Int().NotNull();
  const Resolver trim = Signature({kText, {kText, Value(" ")}}, text);
  return {
      {"||", "a || b", "The two strings, joined.", ResolveConcatOperator, EachBatch<ConcatTexts>},
      {"CONCAT", "CONCAT(a, ...)", "The strings, joined.", ResolveConcat, EachBatch<ConcatTexts>},
      {"CONCAT_WS", "CONCAT_WS(separator, a, ...)",
       "The strings that are not NULL, with the separator between them.", ResolveJoin,
       EachBatch<JoinTexts>},
      {"CHAR_LENGTH", "CHAR_LENGTH(text)", "The number of characters.", Signature({kText}, integer),
       EachBatch<CharacterLength>},
      {"CHARACTER_LENGTH", "CHARACTER_LENGTH(text)", "The same as CHAR_LENGTH.",
       SynonymOf("CHAR_LENGTH")},
      {"UPPER", "UPPER(text)", "In capitals.", ResolveSameType, EachRow<ChangeCase<true>>},
      {"LOWER", "LOWER(text)", "In small letters.", ResolveSameType, EachRow<ChangeCase<false>>},
      {"INITCAP", "INITCAP(text)",
       "With a capital at the start of each run of ASCII letters and digits, and small letters "
       "after.",
       ResolveSameType, EachRow<Capitalise>},
      {"SUBSTRING", "SUBSTRING(text FROM start [FOR length])",
       "A part of the text. A negative start counts from the end; a negative length gives NULL.",
       PartOfText({kText, kInt, {kInt, Value(INT32_MAX)}}), EachRow<Substring>},
      {"SUBSTR", "SUBSTR(text, start [, length])", "The same as SUBSTRING.",
       SynonymOf("SUBSTRING")},
      {"LEFT", "LEFT(text, count)", "The first characters.", PartOfText({kText, kInt}),
       EachRow<Left>},
      {"RIGHT", "RIGHT(text, count)", "The last characters.", PartOfText({kText, kInt}),
       EachRow<Right>},
      {"TRIM", "TRIM([BOTH | LEADING | TRAILING] [characters] [FROM] text)",
       "Without those characters, or else spaces, at its ends.", ResolveTrim},
      {"BTRIM", "BTRIM(text [, characters])", "As TRIM at both ends.", trim,
       EachRow<TrimSet<true, true>>},
      {"LTRIM", "LTRIM(text [, characters])", "As TRIM at the start.", trim,
       EachRow<TrimSet<true, false>>},
      {"RTRIM", "RTRIM(text [, characters])", "As TRIM at the end.", trim,
       EachRow<TrimSet<false, true>>},
      {"LPAD", "LPAD(text, length, padding)",
       "Cut to that length, or padded to it on the left. NULL for a negative length or no padding.",
       Signature({kText, kInt, kText}, text), EachRow<Pad<true>>},
      {"RPAD", "RPAD(text, length, padding)", "As LPAD, padding on the right.",
       Signature({kText, kInt, kText}, text), EachRow<Pad<false>>},
      {"REPEAT", "REPEAT(text, count)", "The text that many times.", Signature({kText, kInt}, text),
       EachRow<RepeatText>},
      {"REVERSE", "REVERSE(text)", "The characters, last first.", Signature({kText}, text),
       EachRow<Reverse>},
      {"OVERLAY", "OVERLAY(text PLACING other FROM start [FOR length])",
       "With `other` in place of `length` characters, or of as many as it has. A start outside the "
       "text changes nothing.",
       ResolveOverlay, EachRow<Overlay>},
      {"ELT", "ELT(position, a, ...)", "The string at that position in the list, or NULL.",
       ResolveElt},
      {"ASCII", "ASCII(text)", "The first character's code point, or 0 for an empty string.",
       Signature({kText}, integer), EachRow<FirstCodePoint>},
      {"CHR", "CHR(code)", "The character of `code` modulo 256; empty for a negative one.",
       Signature({kBigInt}, Type::String()), EachRow<CharacterOf>},
      {"IS_ALPHA", "IS_ALPHA(text)", "Whether it is one or more letters. FALSE for NULL.",
       ResolveTextTest, EachBatch<TestTexts<AllCharacters<IsLetter>>>},
      {"IS_DIGIT", "IS_DIGIT(text)", "Whether it is one or more digits. FALSE for NULL.",
       ResolveTextTest, EachBatch<TestTexts<AllCharacters<IsDecimalDigit>>>},
      {"IS_DECIMAL", "IS_DECIMAL(text)", "Whether it reads as a number. FALSE for NULL.",
       ResolveTextTest, EachBatch<TestTexts<IsNumberText>>},
  };
}

}  // namespace moulin
