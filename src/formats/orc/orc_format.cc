#include <algorithm>
#include <map>
#include <orc/OrcFile.hh>

#include "base/error.h"
#include "base/text.h"
#include "data/calendar.h"
#include "formats/orc/orc_file.h"
#include "formats/orc/orc_memory.h"
#include "formats/stored_field.h"

namespace moulin {
namespace {

const Option<std::string> kCompression({
    .key = "orc.compress",
    .default_text = "ZLIB",
    .description = "The codec of written files.",
    .choices = {"none", "zlib", "snappy", "lz4", "zstd"},
});
const Option<ByteSize> kStripeSize({
    .key = "orc.stripe.size",
    .default_text = "64 mb",
    .description = "The size of a written stripe, which is the unit that readers share out.",
    .minimum = 1,
});
const Option<ByteSize> kChunkSize({
    .key = "orc.compress.size",
    .default_text = "64 kb",
    .description = "The bytes that are compressed together, under 8 MB.",
    .minimum = 1024,
});
const Option<int64_t> kIndexStride({
    .key = "orc.row.index.stride",
    .default_text = "10000",
    .description = "The rows between the entries of a written index, or 0 for no index.",
    .minimum = 0,
});
const Option<std::string> kBloomColumns({
    .key = "orc.bloom.filter.columns",
    .description = "The columns that get Bloom filters, with commas between them.",
});
const Option<double> kBloomRate({
    .key = "orc.bloom.filter.fpp",
    .default_text = "0.05",
    .description = "The share of false positives that Bloom filters aim at.",
});

std::unique_ptr<orc::Type> OrcTypeOf(const Type& type) {
  static const std::map<TypeId, orc::TypeKind> kPlain = {
      {TypeId::kBoolean, orc::BOOLEAN},
      {TypeId::kTinyInt, orc::BYTE},
      {TypeId::kSmallInt, orc::SHORT},
      {TypeId::kInt, orc::INT},
      {TypeId::kBigInt, orc::LONG},
      {TypeId::kFloat, orc::FLOAT},
      {TypeId::kDouble, orc::DOUBLE},
      // ORC's own CHAR and VARCHAR would pad and cut values.
      {TypeId::kChar, orc::STRING},
      {TypeId::kVarchar, orc::STRING},
      {TypeId::kBinary, orc::BINARY},
      {TypeId::kVarbinary, orc::BINARY},
      {TypeId::kDate, orc::DATE},
      {TypeId::kTime, orc::LONG},
      {TypeId::kTimestamp, orc::TIMESTAMP},
      {TypeId::kTimestampLtz, orc::TIMESTAMP_INSTANT},
  };
  const Schema& fields = type.fields();
  if (type.Is(TypeId::kDecimal)) return orc::createDecimalType(type.precision(), type.scale());
  if (type.Is(TypeId::kArray)) return orc::createListType(OrcTypeOf(type.element()));
  if (type.layout() == Layout::kList) {
    return orc::createMapType(OrcTypeOf(fields[0].type), OrcTypeOf(fields[1].type));
  }
  if (type.Is(TypeId::kRow)) {
    std::unique_ptr<orc::Type> row = orc::createStructType();
    for (const Field& field : fields) row->addStructField(field.name, OrcTypeOf(field.type));
    return row;
  }
  if (!kPlain.contains(type.id())) throw UserError("ORC can't hold a {}.", type.Nullable());
  std::unique_ptr<orc::Type> plain = orc::createPrimitiveType(kPlain.at(type.id()));
  // ORC has no time of day. This is Iceberg's way to store one.
  if (type.Is(TypeId::kTime)) plain->setAttribute("iceberg.long-type", "TIME");
  return plain;
}

// Fills the library's vectors, which point into the columns that this keeps.
class VectorExport {
 public:
  void Run(const Type& type, const Column& column, orc::ColumnVectorBatch& vector) {
    const int rows = column.size();
    vector.resize(rows);
    vector.numElements = rows;
    vector.hasNulls = column.may_have_nulls();
    for (int row = 0; row < rows; ++row) vector.notNull[row] = column.IsNull(row) ? 0 : 1;
    if (type.Is(TypeId::kRow)) {
      const auto& fields = static_cast<orc::StructVectorBatch&>(vector).fields;
      for (int i = 0; i < std::ssize(fields); ++i) {
        Run(type.fields()[i].type, column.Field(i), *fields[i]);
      }
    } else if (type.Is(TypeId::kArray)) {
      auto& lists = static_cast<orc::ListVectorBatch&>(vector);
      Run(type.element(), GatherItems(column, lists.offsets), *lists.elements);
    } else if (type.IsNested()) {
      auto& maps = static_cast<orc::MapVectorBatch&>(vector);
      const Column entries = GatherItems(column, maps.offsets);
      Run(type.fields()[0].type, entries.children()[0], *maps.keys);
      Run(type.fields()[1].type, entries.children()[1], *maps.elements);
    } else {
      kept_.push_back(column);
      FillScalars(type, column, vector);
    }
  }

 private:
  // Without those that lie under a null.
  static Column GatherItems(const Column& lists, orc::DataBuffer<int64_t>& offsets) {
    RowList items;
    offsets[0] = 0;
    for (int row = 0; row < lists.size(); ++row) {
      for (int i = 0; !lists.IsNull(row) && i < lists.LengthAt(row); ++i) {
        items.push_back(lists.offsets()[row] + i);
      }
      offsets[row + 1] = std::ssize(items);
    }
    return Take(lists.items(), items);
  }

  static void FillScalars(const Type& type, const Column& column, orc::ColumnVectorBatch& vector) {
    const auto each = [&](auto&& fill) {
      for (int row = 0; row < column.size(); ++row) {
        if (!column.IsNull(row)) fill(row);
      }
    };
    if (auto* longs = dynamic_cast<orc::LongVectorBatch*>(&vector)) {
      const int64_t multiplier = type.Is(TypeId::kTime) ? 1000 : 1;
      each([&](int row) {
        longs->data[row] = type.Is(TypeId::kBoolean) ? int64_t{column.At<bool>(row)}
                                                     : column.IntegerAt(row) * multiplier;
      });
    } else if (auto* reals = dynamic_cast<orc::DoubleVectorBatch*>(&vector)) {
      each([&](int row) {
        reals->data[row] = type.Is(TypeId::kFloat) ? column.At<float>(row) : column.At<double>(row);
      });
    } else if (auto* strings = dynamic_cast<orc::StringVectorBatch*>(&vector)) {
      each([&](int row) {
        strings->data[row] = const_cast<char*>(column.BytesAt(row).data());
        strings->length[row] = column.LengthAt(row);
      });
    } else if (auto* times = dynamic_cast<orc::TimestampVectorBatch*>(&vector)) {
      each([&](int row) { FillTimestamp(type, column.At<int64_t>(row), *times, row); });
    } else if (auto* narrow = dynamic_cast<orc::Decimal64VectorBatch*>(&vector)) {
      each([&](int row) { narrow->values[row] = static_cast<int64_t>(column.At<Int128>(row)); });
    } else {
      auto& wide = dynamic_cast<orc::Decimal128VectorBatch&>(vector);
      each([&](int row) {
        const auto value = column.At<Int128>(row);
        wide.values[row] = {static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)};
      });
    }
  }

  static void FillTimestamp(const Type& type, int64_t ticks, orc::TimestampVectorBatch& times,
                            int row) {
    const int64_t per_second = TicksPerSecond(type.precision());
    times.data[row] = FloorDiv(ticks, per_second);
    times.nanoseconds[row] = FloorMod(ticks, per_second) * (kNanosPerSecond / per_second);
    if (times.data[row] == -1 && times.nanoseconds[row] >= 1'000'000) {
      throw DataError(
          "ORC can't hold a time within the last second of 1969: it would be read a second late.");
    }
  }

  std::vector<Column> kept_;
};

class OrcOutput final : public orc::OutputStream {
 public:
  explicit OrcOutput(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  uint64_t getLength() const override { return size_; }
  uint64_t getNaturalWriteSize() const override { return 128 << 10; }
  const std::string& getName() const override { return name_; }
  void write(const void* bytes, size_t size) override {
    file_->Append({static_cast<const char*>(bytes), size});
    size_ += size;
  }
  void flush() override {}
  void close() override { file_->Close(); }

 private:
  std::unique_ptr<OutputFile> file_;
  std::string name_ = "output";
  uint64_t size_ = 0;
};

class OrcWriter final : public FileWriter {
 public:
  OrcWriter(std::unique_ptr<OutputFile> file, Type row, orc::WriterOptions options)
      : row_(std::move(row)), type_(OrcTypeOf(row_)), output_(std::move(file)) {
    writer_ = orc::createWriter(*type_, &output_, options.setMemoryPool(&memory_));
    vectors_ = writer_->createRowBatch(1);
  }

  // The library ends a stripe only between the pieces that it is given.
  void Write(const Batch& batch) override {
    constexpr int kPieceRows = 1024;
    for (int first = 0; first < batch.rows; first += kPieceRows) {
      const Batch piece = batch.Slice(first, std::min(kPieceRows, batch.rows - first));
      VectorExport vectors;
      vectors.Run(row_, Column::Struct(piece.rows, piece.columns), *vectors_);
      const uint64_t size_before = output_.getLength();
      writer_->add(*vectors_);
      pending_bytes_ = output_.getLength() > size_before ? 0 : pending_bytes_ + piece.ByteSize();
    }
  }
  int64_t size_bytes() const override {
    return static_cast<int64_t>(output_.getLength()) +
           std::min(pending_bytes_, memory_.used_bytes());
  }
  // Dictionaries lie outside the pool, so only the rows' own size is a safe bound.
  int64_t buffered_bytes() const override { return pending_bytes_; }
  void Flush() override {
    writer_->writeIntermediateFooter();
    pending_bytes_ = 0;
  }
  void Close() override { writer_->close(); }

 private:
  Type row_;
  std::unique_ptr<orc::Type> type_;
  OrcOutput output_;
  OrcMemory memory_;
  std::unique_ptr<orc::Writer> writer_;
  std::unique_ptr<orc::ColumnVectorBatch> vectors_;
  // Of the rows in the open stripe, before they were encoded.
  int64_t pending_bytes_ = 0;
};

void AddBloomFilters(const Schema& schema, const OptionMap& options, orc::WriterOptions& settings) {
  const std::unique_ptr<orc::Type> type = OrcTypeOf(Type::Row(schema));
  const std::string names = kBloomColumns.Find(options).value_or("");
  std::set<uint64_t> ids;
  for (const std::string_view name : SplitText(names, ',')) {
    if (name.empty()) continue;
    const std::optional<int> position = FindField(schema, Trim(name));
    if (!position) throw UserError("Option '{}' names no column '{}'.", kBloomColumns.key, name);
    ids.insert(type->getSubtype(*position)->getColumnId());
  }
  const double rate = kBloomRate.Get(options);
  if (!(rate > 0 && rate < 1)) {
    throw UserError("Option '{}' must be between 0 and 1.", kBloomRate.key);
  }
  if (!ids.empty() && kIndexStride.Get(options) == 0) {
    throw UserError("Bloom filters need an index, but '{}' is 0.", kIndexStride.key);
  }
  settings.setColumnsUseBloomFilter(ids).setBloomFilterFPP(rate);
}

OutputFormat MakeOutput(const Schema& schema, const OptionMap& options) {
  static const std::map<std::string, orc::CompressionKind> kCodecs = {
      {"none", orc::CompressionKind_NONE},     {"zlib", orc::CompressionKind_ZLIB},
      {"snappy", orc::CompressionKind_SNAPPY}, {"lz4", orc::CompressionKind_LZ4},
      {"zstd", orc::CompressionKind_ZSTD},
  };
  const int64_t chunk_bytes = kChunkSize.Get(options).bytes;
  if (chunk_bytes >= 8 << 20) throw UserError("Option '{}' must be under 8 MB.", kChunkSize.key);
  orc::WriterOptions settings;
  settings.setCompression(kCodecs.at(kCompression.Get(options)))
      .setStripeSize(kStripeSize.Get(options).bytes)
      .setCompressionBlockSize(chunk_bytes)
      .setMemoryBlockSize(chunk_bytes)
      .setOutputBufferCapacity(chunk_bytes)
      .setRowIndexStride(kIndexStride.Get(options))
      // The Java writer's default.
      .setDictionaryKeySizeThreshold(0.8);
  AddBloomFilters(schema, options, settings);
  return [row = Type::Row(schema), settings](std::unique_ptr<OutputFile> file) {
    return std::make_unique<OrcWriter>(std::move(file), row, settings);
  };
}

}  // namespace

Format OrcFormat() {
  return {
      .name = "orc",
      .description = "Apache ORC. Columns are found by name, and one that is absent is NULL.",
      .options = {&kCompression, &kStripeSize, &kChunkSize, &kIndexStride, &kBloomColumns,
                  &kBloomRate},
      .is_container = true,
      .make_input = [](const ReadRequest& request) { return InputByName(OpenOrc, request.wanted); },
      .make_output = MakeOutput};
}

}  // namespace moulin
