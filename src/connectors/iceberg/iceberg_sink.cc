#include "connectors/iceberg/iceberg_sink.h"

#include "base/error.h"
#include "base/log.h"
#include "connectors/iceberg/iceberg_committer.h"
#include "connectors/iceberg/table_mapping.h"
#include "iceberg/data_writer.h"

namespace moulin {
namespace {

using iceberg::TableMetadata;

const Option<bool> kUpsert({
    .key = "upsert-enabled",
    .default_text = "false",
    .description =
        "Moulin only appends. A table whose property asks for upserts is refused, unless "
        "this is given as false.",
    .aliases = {"write.upsert.enabled"},
});

OptionMap PropertiesInEffect(const IcebergTable& table, const TableMetadata& metadata) {
  OptionMap properties = table.options();
  properties.insert(metadata.properties().begin(), metadata.properties().end());
  return properties;
}

ParquetFields BindColumns(const IcebergTable& table, const TableMetadata& metadata) {
  const iceberg::TableSchema& planned = table.PlannedSchema(metadata);
  // The plan knows of no column that was added, or made required, since.
  for (const iceberg::NestedField& column : metadata.schema().columns) {
    const iceberg::NestedField* known = planned.FindField(column.id);
    if (!column.type.nullable() && (known == nullptr || known->type.nullable())) {
      throw UserError("The column '{}' has become required since the statement was planned.",
                      column.name);
    }
  }
  return planned.BindForWriting(table.use().table.WrittenSchema());
}

class IcebergSinkWriter final : public SinkWriter {
 public:
  IcebergSinkWriter(const IcebergTable& table, const SubtaskContext& context)
      : metadata_(table.Connect(context.environment)->Load(table.id())),
        files_(context.environment, metadata_, BindColumns(table, metadata_),
               PropertiesInEffect(table, metadata_),
               FanoutWriter::BufferShare(context.environment.memory, context.parallelism)) {}

  void Write(const Batch& batch) override { files_.Write(batch); }

  std::vector<std::string> PrepareCommit() override {
    std::vector<iceberg::DataFile> files = files_.Finish();
    if (files.empty()) return {};
    return {EncodeIcebergCommittable(metadata_, std::move(files))};
  }

 private:
  TableMetadata metadata_;
  iceberg::DataWriter files_;
};

class IcebergSink final : public Sink {
 public:
  explicit IcebergSink(IcebergTable table) : table_(std::move(table)) {}

  bool commits() const override { return true; }

  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& context) const override {
    return std::make_unique<IcebergSinkWriter>(table_, context);
  }

  std::unique_ptr<Committer> CreateCommitter(
      const SubtaskContext& context, const std::optional<std::string>& state) const override {
    const std::unique_ptr<iceberg::Metastore> metastore = table_.Connect(context.environment);
    // As in Flink, a table that is declared outside an Iceberg catalog is made when first written.
    if (!state && !kIcebergSchemaId.IsSet(table_.options()) && !metastore->Find(table_.id())) {
      CreateIcebergTable(*metastore, table_.id(), table_.use().table);
    }
    const TableMetadata metadata = metastore->Load(table_.id());
    if (!state) table_.RefuseUnknownOptions(metadata);
    CheckWritable(metadata);
    return MakeIcebergCommitter(context.environment, table_, state);
  }

 private:
  void CheckWritable(const TableMetadata& metadata) const {
    const std::string name = table_.id().ToString();
    if (metadata.format_version() != 2) {
      throw UserError(
          "The Iceberg table {} is in format version {}. Upgrade it to 2 to write to it.", name,
          metadata.format_version());
    }
    if (kUpsert.Get(PropertiesInEffect(table_, metadata))) {
      throw UserError("The Iceberg table {} asks for upserts, but Moulin only appends.", name);
    }
    if (!metadata.schema().identifier_ids.empty()) {
      Notice(
          fmt::format("The Iceberg table {} has a primary key, but is appended to: rows with the "
                      "same key are all kept.",
                      name));
    }
  }

  IcebergTable table_;
};

}  // namespace

OptionSpecs IcebergSinkOptions() { return {&kUpsert, &kIcebergOnTableAhead}; }

std::shared_ptr<const Sink> MakeIcebergSink(IcebergTable table, const WriteRequest& request) {
  if (request.overwrite) throw UserError("INSERT OVERWRITE is not supported on Iceberg tables.");
  for (const char* key : {"snapshot-id", "as-of-timestamp", "tag"}) {
    if (table.options().contains(key))
      throw UserError("Option '{}' is for reading. A write goes to the head of a branch.", key);
  }
  return std::make_shared<IcebergSink>(std::move(table));
}

}  // namespace moulin
