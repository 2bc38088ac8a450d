#include "formats/csv/csv_format.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "formats/text/bad_text.h"
#include "formats/text/text_file.h"

namespace moulin {
namespace {

const Option<std::string> kDelimiter({
    .key = "csv.field-delimiter",
    .default_text = ",",
    .description = "The character between fields. Escapes such as '\\t' and '\\u0001' work.",
});
const Option<bool> kDisableQuote({
    .key = "csv.disable-quote-character",
    .default_text = "false",
    .description = "Treat quotes as ordinary text. Large files can then be split between readers.",
});
const Option<std::string> kQuote({
    .key = "csv.quote-character",
    .default_text = "\"",
    .description = "The character around a field that holds delimiters or line ends.",
});
const Option<bool> kAllowComments({
    .key = "csv.allow-comments",
    .default_text = "false",
    .description = "Skip lines that start with '#'.",
});
const Option<bool> kIgnoreErrors({
    .key = "csv.ignore-parse-errors",
    .default_text = "false",
    .description = "Read a missing field or a value of the wrong type as NULL, and skip a "
                   "malformed record.",
});
const Option<std::string> kElementDelimiter({
    .key = "csv.array-element-delimiter",
    .default_text = ";",
    .description = "The text between the parts of an ARRAY or a ROW.",
});
const Option<std::string> kEscape({
    .key = "csv.escape-character",
    .description = "The character that takes away the meaning of the next one.",
});
const Option<std::string> kNullLiteral({
    .key = "csv.null-literal",
    .description = "The text that stands for NULL. Without it, NULL is written as an empty field.",
});
const Option<bool> kScientificDecimals({
    .key = "csv.write-bigdecimal-in-scientific-notation",
    .default_text = "false",
    .description = "Write decimals as Flink's default does, 1E+1, instead of 10.00.",
});

std::string ReadDelimiter(const OptionMap& options) {
  std::string text = kDelimiter.Get(options);
  uint32_t code = 0;
  if (text == "\\t") {
    text = "\t";
  } else if (text == "\\\\") {
    text = "\\";
  } else if (text.size() > 1 && text[0] == '\\') {
    const bool is_hex = text[1] == 'u';
    const char* end = text.data() + text.size();
    if (std::from_chars(&text[is_hex ? 2 : 1], end, code, is_hex ? 16 : 8).ptr == end && code > 0 &&
        code < 0xD800) {
      text.clear();
      AppendUtf8(code, text);
    }
  }
  if (CountCodePoints(text) != 1 || text == "\n" || text == "\r") {
    throw UserError("Option '{}' is {}, but must be one character, and no line end.",
                    kDelimiter.key, Excerpt(text));
  }
  return text;
}

std::optional<char> ReadMark(const Option<std::string>& option, const OptionMap& options,
                             std::string_view delimiter) {
  const std::optional<std::string> text = option.Find(options);
  if (!text) return std::nullopt;
  if (text->size() != 1 || *text == delimiter || *text == "\n" || *text == "\r") {
    throw UserError("Option '{}' is {}, but must be one ASCII character that separates nothing.",
                    option.key, Excerpt(*text));
  }
  return text->front();
}

CsvDialect ReadDialect(const OptionMap& options) {
  CsvDialect dialect{.delimiter = ReadDelimiter(options),
                     .element_delimiter = kElementDelimiter.Get(options),
                     .null_literal = kNullLiteral.Find(options),
                     .allows_comments = kAllowComments.Get(options),
                     .ignores_errors = kIgnoreErrors.Get(options),
                     .scientific_decimals = kScientificDecimals.Get(options)};
  if (!kDisableQuote.Get(options)) {
    dialect.quote = ReadMark(kQuote, options, dialect.delimiter);
  } else if (kQuote.IsSet(options)) {
    throw UserError("Option '{}' can't be set while '{}' is true.", kQuote.key, kDisableQuote.key);
  }
  dialect.escape = ReadMark(kEscape, options, dialect.delimiter);
  // A doubled quote is always one quote.
  if (dialect.escape == dialect.quote) dialect.escape.reset();
  if (dialect.element_delimiter.empty()) {
    throw UserError("Option '{}' can't be empty.", kElementDelimiter.key);
  }
  return dialect;
}

void CheckTypes(const Schema& schema) {
  for (const auto& [name, type] : schema) {
    const auto is_nested = [](const Field& field) { return field.type.IsNested(); };
    if (type.Is(TypeId::kMap) || type.Is(TypeId::kMultiset) ||
        std::ranges::any_of(type.fields(), is_nested)) {
      throw UserError("'{}' is of type {}. CSV holds plain types, and ARRAYs and ROWs of them.",
                      name, type);
    }
  }
}

std::shared_ptr<const InputFormat> MakeInput(const ReadRequest& request) {
  CheckTypes(request.stored);
  const CsvDialect dialect = ReadDialect(request.options);
  return TextInput([=] { return MakeCsvDecoder(request.stored, request.wanted, dialect); },
                   {.splits_at_lines = !dialect.quote && !dialect.escape});
}

std::unique_ptr<RecordDecoder> MakeMessageDecoder(const ReadRequest& request) {
  CheckTypes(request.stored);
  CsvDialect dialect = ReadDialect(request.options);
  dialect.is_of_messages = true;
  return MakeCsvDecoder(request.stored, request.wanted, dialect);
}

std::unique_ptr<RecordEncoder> MakeMessageEncoder(const Schema& schema, const OptionMap& options) {
  CheckTypes(schema);
  return MakeCsvEncoder(schema, ReadDialect(options));
}

OutputFormat MakeOutput(const Schema& schema, const OptionMap& options) {
  CheckTypes(schema);
  return TextOutput(
      [schema, dialect = ReadDialect(options)] { return MakeCsvEncoder(schema, dialect); });
}

}  // namespace

Format CsvFormat() {
  return {.name = "csv",
          .description = "Delimited text, with the fields in the order of the columns.",
          .options = {&kDelimiter, &kDisableQuote, &kQuote, &kAllowComments, &kIgnoreErrors,
                      &kElementDelimiter, &kEscape, &kNullLiteral, &kScientificDecimals},
          .make_input = MakeInput,
          .make_output = MakeOutput,
          .make_decoder = MakeMessageDecoder,
          .make_encoder = MakeMessageEncoder};
}

}  // namespace moulin
