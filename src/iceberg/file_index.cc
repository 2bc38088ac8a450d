#include "iceberg/file_index.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/parquet/bloom_filter.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {
namespace {

constexpr std::string_view kFormat = "iceberg-bloom-filter";
constexpr int kVersion = 1;
constexpr std::string_view kIndexSuffix = "-moulin-index.stats";
constexpr size_t kUuidLength = 36;
// Their ids must fit in a file's name.
constexpr size_t kMaxColumns = 16;
constexpr double kFalseShare = 0.005;
constexpr int64_t kMaxFilterBytes = 64 << 20;

template <typename Number>
uint64_t HashOf(Number number) {
  return HashBytes({reinterpret_cast<const char*>(&number), sizeof number});
}

// A value hashes alike after its type has been widened.
uint64_t HashOf(const Type& type, const Value& value) {
  if (type.layout() == Layout::kBytes) return HashBytes(value.bytes());
  return type.Is(TypeId::kDecimal) ? HashOf(value.decimal()) : HashOf(value.integer());
}

bool Covers(const StatisticsFile& file, int field_id) {
  return IsIndex(file) &&
         BaseName(file.path).find(fmt::format("-f{}-", field_id), kUuidLength) != std::string::npos;
}

}  // namespace

std::string NewIndexName(const ParquetFields& columns, Random random) {
  std::string name = random.Uuid();
  for (const ParquetField& column : columns) name += fmt::format("-f{}", column.id);
  return name.append(kIndexSuffix);
}

bool IsIndex(const StatisticsFile& file) { return file.path.ends_with(kIndexSuffix); }

bool CanIndex(const Type& type) {
  return type.IsInteger() || type.IsString() || type.IsTimestamp() || type.Is(TypeId::kDecimal) ||
         type.Is(TypeId::kDate);
}

ParquetFields IndexedColumns(const TableSchema& schema, const OptionMap& properties) {
  const std::string names = kIndexColumns.Get(properties);
  Schema columns;
  for (const std::string_view given : SplitText(names, ',')) {
    const std::string name(Trim(given));
    if (name.empty() || FindField(columns, name)) continue;
    const NestedField* column = schema.FindColumn(name);
    if (column == nullptr) {
      throw UserError("'{}' names '{}', which is no column.{}", kIndexColumns.key, name,
                      DidYouMean(name, NamesOf(schema.ToSql())));
    }
    const Type& type = column->type;
    if (!CanIndex(type)) {
      throw UserError("'{}' can't be indexed, since it is of type {}.", name, type.Nullable());
    }
    columns.push_back({name, type.Nullable()});
  }
  if (columns.size() > kMaxColumns)
    throw UserError("'{}' can name at most {} columns.", kIndexColumns.key, kMaxColumns);
  return schema.Bind(columns);
}

void IndexFilterBuilder::Add(const Type& type, const Column& values) {
  for (int row = 0; row < values.size(); ++row) {
    if (values.IsNull(row)) continue;
    hashes_.push_back(type.layout() == Layout::kBytes ? HashBytes(values.BytesAt(row))
                      : type.Is(TypeId::kDecimal)     ? HashOf(values.At<Int128>(row))
                                                      : HashOf(values.IntegerAt(row)));
  }
}

std::string IndexFilterBuilder::Finish(const std::string& data_path) {
  const std::string filter = MakeBloomFilter(std::move(hashes_), kFalseShare, kMaxFilterBytes);
  return Seal(kFormat, kVersion, ByteWriter().Bytes(data_path).Bytes(filter).Finish());
}

void SkipByIndex(Storage& storage, const TableMetadata& table, int field_id, const Type& type,
                 const Value::List& values, std::vector<LiveFile>& files) {
  std::vector<uint64_t> hashes;
  for (const Value& value : values) hashes.push_back(HashOf(type, value));
  std::set<std::string, std::less<>> candidates;
  for (const LiveFile& entry : files) candidates.insert(entry->file.path);
  for (const StatisticsFile& index : table.statistics()) {
    if (!Covers(index, field_id)) continue;
    try {
      const std::unique_ptr<InputFile> file = storage.Open(index.path);
      for (PuffinBlob& blob : ReadPuffinFooter(*file, index.footer_bytes)) {
        const std::string& path = blob.properties[kIndexedFileKey];
        if (blob.fields != std::vector{field_id} || !candidates.contains(path)) continue;
        const std::string sealed = ReadBlob(*file, blob.offset, blob.length);
        ByteReader reader(Unseal(kFormat, kVersion, sealed, index.path).payload);
        if (reader.Bytes() == path && !MayHoldAny(reader.Bytes(), hashes)) candidates.erase(path);
      }
    } catch (const Error& error) {
      Notice(fmt::format("Reading without the index '{}'. {}", index.path, error.message()));
    }
  }
  std::erase_if(files,
                [&](const LiveFile& entry) { return !candidates.contains(entry->file.path); });
}

}  // namespace moulin::iceberg
