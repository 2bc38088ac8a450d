#include "formats/cdc/envelope_metadata.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "formats/json/json_decoder.h"

namespace moulin {
namespace {

struct Entry {
  std::string_view format;
  std::string key;
  std::vector<std::string> path;  // of members, from the event down
  Type type = Type::String();
  int64_t millis_per_unit = 1;
};

const std::vector<Entry>& Entries() {
  const Type time = Type::TimestampLtz(3);
  const Type text = Type::String();
  static const std::vector<Entry> kEntries = {
      {"debezium-json", "schema", {"schema"}},
      {"debezium-json", "ingestion-timestamp", {"ts_ms"}, time},
      {"debezium-json", "source.timestamp", {"source", "ts_ms"}, time},
      {"debezium-json", "source.database", {"source", "db"}},
      {"debezium-json", "source.schema", {"source", "schema"}},
      {"debezium-json", "source.table", {"source", "table"}},
      {"debezium-json", "source.properties", {"source"}, Type::Map(text, text)},
      {"canal-json", "database", {"database"}},
      {"canal-json", "table", {"table"}},
      {"canal-json", "sql-type", {"sqlType"}, Type::Map(text, Type::Int())},
      {"canal-json", "pk-names", {"pkNames"}, Type::Array(text)},
      {"canal-json", "ingestion-timestamp", {"ts"}, time},
      {"canal-json", "event-timestamp", {"es"}, time},
      {"maxwell-json", "database", {"database"}},
      {"maxwell-json", "table", {"table"}},
      {"maxwell-json", "primary-key-columns", {"primary_key_columns"}, Type::Array(text)},
      {"maxwell-json", "ingestion-timestamp", {"ts"}, time, 1000},
  };
  return kEntries;
}

// Times are plain numbers in the events.
Schema EnvelopeOf(const Entry& entry) {
  Type type = entry.type.IsTimestamp() ? Type::BigInt() : entry.type;
  for (const std::string& member : std::views::reverse(entry.path))
    type = Type::Row({{member, type}});
  return type.fields();
}

class MetadataDecoder final : public RecordDecoder {
 public:
  explicit MetadataDecoder(Entry entry)
      : entry_(std::move(entry)),
        json_(EnvelopeOf(entry_), {.ignore_errors = true, .track_origins = true}) {}

  std::optional<BadRecord> Decode(Records records) override { return json_.Decode(records); }
  const std::vector<const char*>& origins() const override { return json_.origins(); }

  Batch Finish() override {
    Batch events = json_.Finish();
    Column& column = events.columns[0];
    for (size_t depth = 1; depth < entry_.path.size(); ++depth) column = column.Field(0);
    if (entry_.millis_per_unit == 1) return events;
    ColumnBuilder millis(Layout::kInt64);
    for (int row = 0; row < events.rows; ++row)
      millis.Append(column.At<int64_t>(row) * entry_.millis_per_unit);
    column = millis.Finish().WithValidity(column.validity());
    return events;
  }

 private:
  const Entry entry_;
  JsonDecoder json_;
};

}  // namespace

Schema EnvelopeMetadata(std::string_view format) {
  Schema keys;
  for (const Entry& entry : Entries()) {
    if ((format.empty() || entry.format == format) && !FindField(keys, entry.key))
      keys.push_back({entry.key, entry.type});
  }
  return keys;
}

std::unique_ptr<RecordDecoder> MakeEnvelopeMetadataDecoder(std::string_view format,
                                                           std::string_view key,
                                                           const OptionMap& options) {
  const auto found = std::ranges::find_if(
      Entries(), [&](const Entry& each) { return each.format == format && each.key == key; });
  MOULIN_CHECK(found != Entries().end());
  Entry entry = *found;
  const auto wrapped = options.find(fmt::format("{}.schema-include", format));
  if (wrapped != options.end() && EqualsIgnoreCase(Trim(wrapped->second), "true") &&
      key != "schema")
    entry.path.insert(entry.path.begin(), "payload");
  return std::make_unique<MetadataDecoder>(std::move(entry));
}

}  // namespace moulin
