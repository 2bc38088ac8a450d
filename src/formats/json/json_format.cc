#include "formats/json/json_format.h"

#include "base/error.h"
#include "formats/json/json_decoder.h"
#include "formats/json/json_documents.h"
#include "formats/json/stray_keys.h"
#include "formats/text/text_options.h"

namespace moulin {
namespace {

const JsonOptions kOptions("json");
const TextOptions kTextOptions("json");
const Option<bool> kFailOnMissingField({
    .key = "json.fail-on-missing-field",
    .default_text = "false",
    .description = "Fail if a record lacks a field that the query reads, instead of giving NULL.",
});
const Option<bool> kJsonParser({
    .key = "json.decode.json-parser.enabled",
    .default_text = "true",
    .description = "Chooses between Flink's two JSON parsers. Moulin has one, for either value.",
});

JsonReadSettings ReadSettings(const ReadRequest& request) {
  const JsonReadSettings settings{
      .ignore_errors = kOptions.ignore_parse_errors.Get(request.options),
      .fail_on_missing_field = kFailOnMissingField.Get(request.options),
      .spelling = kTextOptions.Spelling(request.options),
      .stray_keys = std::make_shared<StrayKeys>(request.stored),
  };
  if (settings.ignore_errors && settings.fail_on_missing_field) {
    throw UserError("Options '{}' and '{}' can't both be true.", kFailOnMissingField.key,
                    kOptions.ignore_parse_errors.key);
  }
  return settings;
}

std::unique_ptr<RecordDecoder> MakeMessageDecoder(const ReadRequest& request) {
  RefuseOutside("files", {&kTextOptions.charset}, request.options);
  JsonReadSettings settings = ReadSettings(request);
  settings.track_origins = true;
  return std::make_unique<JsonDecoder>(request.wanted, settings);
}

std::unique_ptr<RecordEncoder> MakeMessageEncoder(const Schema& schema, const OptionMap& options) {
  RefuseOutside("reading", {&kTextOptions.charset, &kTextOptions.date_order}, options);
  return std::make_unique<JsonEncoder>(schema, kOptions.WriteSettings(options));
}

std::shared_ptr<const InputFormat> MakeInput(const ReadRequest& request) {
  TextFileTraits traits = kTextOptions.Traits(request.options);
  traits.splits_at_lines = true;
  return JsonInput(
      [wanted = request.wanted, settings = ReadSettings(request)] {
        return std::make_unique<JsonDecoder>(wanted, settings);
      },
      traits);
}

OutputFormat MakeOutput(const Schema& schema, const OptionMap& options) {
  return TextOutput([schema, options] { return MakeMessageEncoder(schema, options); });
}

}  // namespace

JsonOptions::JsonOptions(const std::string& format)
    : ignore_parse_errors({
          .key = format + ".ignore-parse-errors",
          .default_text = "false",
          .description = "Read a value of the wrong type as NULL, and skip a malformed record.",
      }),
      timestamp_standard({
          .key = format + ".timestamp-format.standard",
          .default_text = "SQL",
          .description = "Write a space (SQL) or a 'T' (ISO-8601) between the date and the time. "
                         "Both are always read.",
          .choices = {"sql", "iso-8601"},
      }),
      null_key_mode({
          .key = format + ".map-null-key.mode",
          .default_text = "FAIL",
          .description = "On writing a map's null key: fail, drop the entry, or write a literal.",
          .choices = {"fail", "drop", "literal"},
      }),
      null_key_literal({
          .key = format + ".map-null-key.literal",
          .default_text = "null",
          .description = "The text for a map's null key, when the mode is LITERAL.",
      }),
      plain_decimals({
          .key = format + ".encode.decimal-as-plain-number",
          .default_text = "true",
          .description = "Write decimals as 10.00. If false, as Flink's default does: 1E+1.",
      }),
      ignore_null_fields({
          .key = format + ".encode.ignore-null-fields",
          .default_text = "false",
          .description = "Leave null fields out of written records.",
      }) {}

OptionSpecs JsonOptions::Specs() const {
  return {&ignore_parse_errors, &timestamp_standard, &null_key_mode,
          &null_key_literal,    &plain_decimals,     &ignore_null_fields};
}

JsonWriteSettings JsonOptions::WriteSettings(const OptionMap& options) const {
  using enum JsonWriteSettings::NullKeys;
  const std::string mode = null_key_mode.Get(options);
  return {
      .style = {.date_time_separator = timestamp_standard.Get(options) == "sql" ? ' ' : 'T',
                .scientific_decimals = !plain_decimals.Get(options)},
      .omit_null_fields = ignore_null_fields.Get(options),
      .null_keys = mode == "fail"   ? kFail
                   : mode == "drop" ? kDrop
                                    : kLiteral,
      .null_key_literal = null_key_literal.Get(options),
  };
}

Format JsonFormat() {
  OptionSpecs specs = kOptions.Specs();
  specs.insert(specs.end(), {&kFailOnMissingField, &kJsonParser, &kTextOptions.charset,
                             &kTextOptions.date_order});
  return {.name = "json",
          .description = "JSON objects: one a line, pretty-printed, or in an array.",
          .options = specs,
          .make_input = MakeInput,
          .make_output = MakeOutput,
          .make_decoder = MakeMessageDecoder,
          .make_encoder = MakeMessageEncoder};
}

}  // namespace moulin
