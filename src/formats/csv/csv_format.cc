#include "formats/csv/csv_format.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "formats/csv/csv_header.h"
#include "formats/text/bad_text.h"
#include "formats/text/text_options.h"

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
const TextOptions kTextOptions("csv");
const Option<std::string> kHeader({
    .key = "csv.header",
    .default_text = "auto",
    .description = "With 'auto', a file's first line is its header if it names every column, in "
                   "any case and order. With 'none' it is a row.",
    .choices = {"auto", "none"},
});
const Option<int64_t> kSkipLines({
    .key = "csv.skip-lines",
    .default_text = "0",
    .description = "The lines to pass over at the start of each file: a title, or a header with "
                   "other names.",
    .minimum = 0,
});
const Option<std::string> kDecimalSeparator({
    .key = "csv.decimal-separator",
    .default_text = ".",
    .description = "The mark before the fraction of a number that is read.",
    .choices = {".", ","},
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
                     .scientific_decimals = kScientificDecimals.Get(options),
                     .spelling = kTextOptions.Spelling(options),
                     .skipped_lines = kSkipLines.Get(options),
                     .finds_header = kHeader.Get(options) == "auto"};
  dialect.spelling.has_decimal_comma = kDecimalSeparator.Get(options) == ",";
  dialect.spelling.decimal_separator_option = kDecimalSeparator.key;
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

void CheckWritable(const Schema& schema, const OptionMap& options) {
  CheckTypes(schema);
  RefuseOutside("reading",
                {&kTextOptions.charset, &kTextOptions.date_order, &kSkipLines, &kDecimalSeparator},
                options);
}

// Refuses to start a file with a row that a reader would not take for one.
class HeaderGuard final : public RecordEncoder {
 public:
  HeaderGuard(Schema schema, CsvDialect dialect)
      : schema_(std::move(schema)),
        dialect_(std::move(dialect)),
        encoder_(MakeCsvEncoder(schema_, dialect_)) {}

  void Encode(const Batch& batch, std::string& out) override {
    encoder_->Encode(batch, out);
    if (out.empty() || std::exchange(has_started_, true)) return;
    const CsvHead head = FindCsvHead(out, schema_, dialect_);
    if (!head.header && !head.bad) return;
    throw DataError(
        "A row repeats the names of the columns, and would be read back as a header. "
        "Set '{}' to 'none'.",
        kHeader.key);
  }

 private:
  Schema schema_;
  CsvDialect dialect_;
  std::unique_ptr<RecordEncoder> encoder_;
  bool has_started_ = false;
};

FileHead ReadHead(std::string_view text, const ReadRequest& request, CsvDialect dialect,
                  std::atomic<bool>& has_noticed) {
  const CsvHead head = FindCsvHead(text, request.stored, dialect);
  FileHead result{.skipped_bytes = head.skipped_bytes, .bad = head.bad};
  if (!head.header || head.bad) return result;
  NoticeCsvHeader(head, request.stored, has_noticed);
  dialect.header = head.header;
  result.make_decoder = [fields = head.fields, wanted = request.wanted, dialect] {
    return MakeCsvDecoder(fields, wanted, dialect);
  };
  return result;
}

std::shared_ptr<const InputFormat> MakeInput(const ReadRequest& request) {
  CheckTypes(request.stored);
  const CsvDialect dialect = ReadDialect(request.options);
  TextFileTraits traits = kTextOptions.Traits(request.options);
  traits.splits_at_lines = !dialect.quote && !dialect.escape;
  traits.read_head = [request, dialect,
                      has_noticed = std::make_shared<std::atomic<bool>>()](std::string_view text) {
    return ReadHead(text, request, dialect, *has_noticed);
  };
  traits.first_line_advice = fmt::format(
      " If this line is a title, or a header with other names, set '{}'.", kSkipLines.key);
  return TextInput([=] { return MakeCsvDecoder(request.stored, request.wanted, dialect); }, traits);
}

std::unique_ptr<RecordDecoder> MakeMessageDecoder(const ReadRequest& request) {
  CheckTypes(request.stored);
  RefuseOutside("files", {&kTextOptions.charset, &kHeader, &kSkipLines}, request.options);
  CsvDialect dialect = ReadDialect(request.options);
  dialect.is_of_messages = true;
  return MakeCsvDecoder(request.stored, request.wanted, dialect);
}

std::unique_ptr<RecordEncoder> MakeMessageEncoder(const Schema& schema, const OptionMap& options) {
  CheckWritable(schema, options);
  return MakeCsvEncoder(schema, ReadDialect(options));
}

OutputFormat MakeOutput(const Schema& schema, const OptionMap& options) {
  CheckWritable(schema, options);
  return TextOutput([schema, dialect = ReadDialect(options)] {
    return std::make_unique<HeaderGuard>(schema, dialect);
  });
}

}  // namespace

Format CsvFormat() {
  return {
      .name = "csv",
      .description = "Delimited text, with the fields in the order of the columns or of a header.",
      .options = {&kDelimiter, &kDisableQuote, &kQuote, &kAllowComments, &kIgnoreErrors,
                  &kElementDelimiter, &kEscape, &kNullLiteral, &kScientificDecimals, &kHeader,
                  &kSkipLines, &kDecimalSeparator, &kTextOptions.charset, &kTextOptions.date_order},
      .make_input = MakeInput,
      .make_output = MakeOutput,
      .make_decoder = MakeMessageDecoder,
      .make_encoder = MakeMessageEncoder};
}

}  // namespace moulin
