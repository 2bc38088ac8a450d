#include "base/error.h"
#include "formats/avro/avro_encoder.h"
#include "formats/avro/avro_format.h"
#include "formats/avro/avro_messages.h"
#include "formats/avro/reader_schema.h"
#include "formats/avro/schema_registry.h"
#include "formats/cdc/debezium_event.h"
#include "formats/stored_field.h"

namespace moulin {
namespace {

struct ConfluentOptions {
  explicit ConfluentOptions(const std::string& format)
      : registry(format),
        schema({
            .key = format + ".schema",
            .description = "The Avro schema to write, in place of one derived from the table. For "
                           "reading, it gives fields their defaults and aliases.",
            .aliases = {format + ".schema-registry.schema"},
        }) {}

  OptionSpecs Specs() const {
    OptionSpecs specs = registry.Specs();
    specs.push_back(&schema);
    return specs;
  }

  // Null if there is none.
  std::shared_ptr<const AvroSchema> GivenSchema(const OptionMap& options) const {
    if (!schema.IsSet(options)) return nullptr;
    const std::string json = schema.Get(options);
    try {
      return AvroSchema::Parse(json);
    } catch (const Error& error) {
      throw UserError("Option '{}': {}", schema.key, error.message());
    }
  }

  std::unique_ptr<RecordDecoder> MakeDecoder(const Schema& columns,
                                             const OptionMap& options) const {
    ParquetFields wanted = FieldsOf(columns);
    if (const auto given = GivenSchema(options)) ApplyReaderSchema(*given, wanted);
    const auto client = std::make_shared<SchemaRegistry>(registry, options);
    return MakeRegistryAvroDecoder([client](int32_t id) { return client->Fetch(id); },
                                   std::move(wanted));
  }

  std::unique_ptr<RecordEncoder> MakeEncoder(const Schema& columns, const OptionMap& options,
                                             bool is_nullable) const {
    std::string json = GivenSchema(options) ? schema.Get(options)
                                            : DeriveAvroSchema(columns, /*legacy_timestamps=*/true);
    if (is_nullable && !schema.IsSet(options)) json = fmt::format(R"(["null",{}])", json);
    const auto client = std::make_shared<SchemaRegistry>(registry, options);
    const std::string subject = registry.subject.Get(options);
    const bool may_add = registry.auto_register.Get(options);
    return MakeAvroMessageEncoder(json, columns,
                                  [=] { return client->IdOf(subject, json, may_add); });
  }

  RegistryOptions registry;
  Option<std::string> schema;
};

const ConfluentOptions kPlainOptions("avro-confluent");
const ConfluentOptions kDebeziumOptions("debezium-avro-confluent");

Schema EnvelopeOf(const Schema& columns) {
  return {{"before", Type::Row(columns)}, {"after", Type::Row(columns)}, {"op", Type::String()}};
}

class DebeziumAvroDecoder final : public RecordDecoder {
 public:
  explicit DebeziumAvroDecoder(const ReadRequest& request)
      : events_(kDebeziumOptions.MakeDecoder(EnvelopeOf(request.wanted), request.options)),
        changes_(TypesOf(request.wanted)) {}

  std::optional<BadRecord> Decode(Records records) override {
    std::optional<BadRecord> malformed = events_->Decode(records);
    const std::vector<const char*> origins = events_->origins();
    const Batch events = events_->Finish();
    const Column& before = events.columns[0];
    const Column& after = events.columns[1];
    const Column& operations = events.columns[2];
    for (int event = 0; event < events.rows; ++event) {
      DebeziumEvent meaning(operations.IsNull(event) ? "" : operations.BytesAt(event),
                            !before.IsNull(event), !after.IsNull(event));
      if (meaning.complaint) return BadRecord{origins[event], std::move(*meaning.complaint)};
      if (meaning.before_kind) AddChange(*meaning.before_kind, before, event);
      if (meaning.after_kind) AddChange(*meaning.after_kind, after, event);
      origins_.resize(changes_.rows(), origins[event]);
    }
    return malformed;
  }

  Batch Finish() override {
    origins_.clear();
    return changes_.Finish();
  }
  const std::vector<const char*>& origins() const override { return origins_; }

 private:
  void AddChange(RowKind kind, const Column& rows, int row) {
    for (size_t i = 0; const Column& field : rows.children())
      changes_.column(i++).AppendRow(field, row);
    changes_.EndRow(kind);
  }

  std::unique_ptr<RecordDecoder> events_;
  BatchBuilder changes_;
  std::vector<const char*> origins_;
};

// An update is written as a delete and an insert, in a schema that may be null, as Flink does.
class DebeziumAvroEncoder final : public RecordEncoder {
 public:
  DebeziumAvroEncoder(const Schema& columns, const OptionMap& options)
      : events_(kDebeziumOptions.MakeEncoder(EnvelopeOf(columns), options, /*is_nullable=*/true)) {
    events_->TrackEnds(ends_);
  }

  void Encode(const Batch& batch, std::string& out) override {
    const auto rows_where = [&](bool retracts) {
      return Column::Struct(batch.rows, batch.columns, MakeBitmap(batch.rows, [&](size_t row) {
                              return IsRetraction(batch.KindAt(static_cast<int>(row))) == retracts;
                            }));
    };
    ColumnBuilder operations(Type::String());
    for (int row = 0; row < batch.rows; ++row) {
      operations.AppendBytes(IsRetraction(batch.KindAt(row)) ? "d" : "c");
    }
    text_.clear();
    ends_.clear();
    events_->Encode({batch.rows, {rows_where(true), rows_where(false), operations.Finish()}},
                    text_);
    for (size_t begin = 0; const size_t end : ends_) {
      EndRecord(out.append(text_, begin, end - begin));
      begin = end + 1;
    }
  }

 private:
  std::unique_ptr<RecordEncoder> events_;
  std::string text_;
  std::vector<size_t> ends_;
};

}  // namespace

Format AvroConfluentFormat() {
  return {.name = "avro-confluent",
          .description = "Avro messages that name their schema in Confluent's registry.",
          .options = kPlainOptions.Specs(),
          .make_decoder =
              [](const ReadRequest& request) {
                return kPlainOptions.MakeDecoder(request.wanted, request.options);
              },
          .make_encoder =
              [](const Schema& columns, const OptionMap& options) {
                return kPlainOptions.MakeEncoder(columns, options, /*is_nullable=*/false);
              }};
}

Format DebeziumAvroFormat() {
  return {
      .name = "debezium-avro-confluent",
      .description = "Debezium's change events as such messages.",
      .options = kDebeziumOptions.Specs(),
      .changelog = Changelog::kRetract,
      .make_decoder =
          [](const ReadRequest& request) { return std::make_unique<DebeziumAvroDecoder>(request); },
      .make_encoder =
          [](const Schema& columns, const OptionMap& options) {
            return std::make_unique<DebeziumAvroEncoder>(columns, options);
          }};
}

}  // namespace moulin
