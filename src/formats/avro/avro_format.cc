#include "formats/avro/avro_format.h"

#include "base/error.h"
#include "formats/avro/avro_encoder.h"
#include "formats/avro/avro_file.h"
#include "formats/avro/avro_messages.h"
#include "formats/stored_field.h"

namespace moulin {
namespace {

const Option<std::string> kCodec({
    .key = "avro.codec",
    .default_text = "snappy",
    .description = "The codec of written files.",
    .choices = {"null", "deflate", "snappy", "bzip2", "zstandard"},
});
const Option<std::string> kEncoding({
    .key = "avro.encoding",
    .default_text = "binary",
    .description = "How records are encoded. Avro's JSON encoding is not supported.",
    .choices = {"binary"},
});
const Option<bool> kLegacyTimestamps({
    .key = "avro.timestamp_mapping.legacy",
    .default_text = "true",
    .description = "Write a TIMESTAMP as Avro's timestamp. If false, as its local timestamp.",
});

OutputFormat MakeOutput(const Schema& schema, const OptionMap& options) {
  return [schema, json = DeriveAvroSchema(schema, kLegacyTimestamps.Get(options)),
          codec = kCodec.Get(options)](std::unique_ptr<OutputFile> file) {
    return CreateAvro(std::move(file), schema, json, codec);
  };
}

// A message does not say its schema, so it must be the table's.
std::string MessageSchema(const Schema& schema, const OptionMap& options) {
  if (kCodec.IsSet(options)) throw UserError("Option '{}' is only for files.", kCodec.key);
  return DeriveAvroSchema(schema, kLegacyTimestamps.Get(options));
}

std::unique_ptr<RecordDecoder> MakeMessageDecoder(const ReadRequest& request) {
  return MakeBareAvroDecoder(MessageSchema(request.stored, request.options),
                             FieldsOf(request.wanted));
}

std::unique_ptr<RecordEncoder> MakeMessageEncoder(const Schema& schema, const OptionMap& options) {
  return MakeAvroMessageEncoder(MessageSchema(schema, options), schema, {});
}

}  // namespace

Format AvroFormat() {
  return {.name = "avro",
          .description =
              "Apache Avro. A file's columns are found by name, and one that is absent "
              "is NULL.",
          .options = {&kCodec, &kEncoding, &kLegacyTimestamps},
          .is_container = true,
          .make_input =
              [](const ReadRequest& request) { return InputByName(OpenAvro, request.wanted); },
          .make_output = MakeOutput,
          .make_decoder = MakeMessageDecoder,
          .make_encoder = MakeMessageEncoder};
}

}  // namespace moulin
