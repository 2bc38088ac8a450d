// With the ORC library itself, since Arrow's adapter keeps only the timestamps that nanoseconds
// can hold.

#include <algorithm>
#include <orc/OrcFile.hh>

#include "base/error.h"
#include "base/text.h"
#include "formats/orc/orc_file.h"
#include "formats/orc/orc_memory.h"
#include "formats/stored_field.h"

namespace moulin {
namespace {

using Stored = StoredScalar::Kind;

class OrcInput final : public orc::InputStream {
 public:
  OrcInput(const InputFile& file, std::string path) : file_(file), path_(std::move(path)) {}

  uint64_t getLength() const override { return file_.size(); }
  uint64_t getNaturalReadSize() const override { return 1 << 20; }
  const std::string& getName() const override { return path_; }
  void read(void* target, uint64_t size, uint64_t offset) override {
    if (offset > getLength() ||
        file_.ReadAt(static_cast<int64_t>(offset), static_cast<char*>(target), size) != size) {
      throw DataError("Not a sound ORC file: it is cut short.");
    }
  }

 private:
  const InputFile& file_;
  std::string path_;
};

std::string AttributeOf(const orc::Type& type, const std::string& key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

std::optional<StoredScalar> Describe(const orc::Type& type) {
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return {{Stored::kBoolean}};
    case orc::LONG:
      if (AttributeOf(type, "iceberg.long-type") == "TIME") return {{Stored::kTime, 6}};
      [[fallthrough]];
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
      return {{Stored::kInteger}};
    case orc::FLOAT:
      return {{Stored::kFloat}};
    case orc::DOUBLE:
      return {{Stored::kDouble}};
    case orc::DECIMAL: {
      // Hive 0.11 declared no precision, and the library reads such values at a scale of 6.
      const uint64_t scale = type.getPrecision() == 0 ? 6 : type.getScale();
      if (scale > Type::kMaxDecimalPrecision) return std::nullopt;
      return {{Stored::kDecimal, static_cast<int>(scale)}};
    }
    case orc::DATE:
      return {{Stored::kDate}};
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT:
      return {{Stored::kTimestamp, 9}};
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
    case orc::BINARY:
      return {{Stored::kBytes}};
    default:
      return std::nullopt;
  }
}

// Turns the library's vectors of one column into a Column.
class ColumnImport {
 public:
  // Adds the leaf columns that it needs to `leaves`. `stored` is null if the file lacks the field.
  ColumnImport(const ParquetField& wanted, const orc::Type* stored, std::string path,
               bool must_be_exact, std::list<uint64_t>& leaves)
      : wanted_(wanted), stored_(stored), path_(std::move(path)) {
    if (stored == nullptr) return;
    must_be_exact = must_be_exact || wanted.must_be_exact;
    const size_t leaves_before = leaves.size();
    const Type& type = wanted.type;
    if (type.Is(TypeId::kRow) && stored->getKind() == orc::STRUCT) {
      BindFields(must_be_exact, leaves);
    } else if (type.layout() == Layout::kList &&
               stored->getKind() == (type.Is(TypeId::kArray) ? orc::LIST : orc::MAP) &&
               stored->getSubtypeCount() == wanted.children.size()) {
      for (const ParquetField& part : wanted.children) {
        children_.emplace_back(part, stored->getSubtype(children_.size()), path_ + "[]",
                               must_be_exact, leaves);
      }
    } else {
      const std::optional<StoredScalar> scalar = Describe(*stored);
      if (scalar) import_ = ScalarImport::Make(*scalar, type, must_be_exact);
      if (!import_) {
        throw DataError("The column '{}' holds {}, which can't be read as {}.", path_,
                        stored->toString(), type.Nullable());
      }
    }
    // Even with none of its fields, a struct has nulls, which any one leaf brings.
    if (leaves.size() == leaves_before && !path_.empty()) {
      leaves.push_back(stored->getMaximumColumnId());
    }
  }

  // `selected` is the type of `vector`. Rows where `parent` is null need no value.
  Column Run(const orc::Type& selected, const orc::ColumnVectorBatch& vector, int rows,
             const orc::ColumnVectorBatch* parent) const {
    if (static_cast<uint64_t>(rows) > vector.capacity) throw Unsound();
    for (int row = 0; vector.hasNulls && !wanted_.type.nullable() && row < rows; ++row) {
      if (IsNull(vector, row) && (parent == nullptr || !IsNull(*parent, row))) throw NullRefused();
    }
    if (import_) return ReadScalars(vector, rows);
    const Buffer validity = vector.hasNulls
                                ? MakeBitmap(rows, [&](size_t row) { return vector.notNull[row]; })
                                : nullptr;
    if (wanted_.type.Is(TypeId::kRow)) {
      return Column::Struct(rows, ReadFields(selected, vector, rows), validity);
    }
    return ReadLists(selected, vector, rows).WithValidity(validity);
  }

 private:
  static bool IsNull(const orc::ColumnVectorBatch& vector, int row) {
    return vector.hasNulls && vector.notNull[row] == 0;
  }
  Error Unsound() const { return DataError("Not a sound ORC file: '{}' has wrong sizes.", path_); }
  Error NullRefused() const { return DataError("'{}' is null, but is declared NOT NULL.", path_); }

  void BindFields(bool must_be_exact, std::list<uint64_t>& leaves) {
    std::vector<StoredName> names;
    for (uint64_t i = 0; i < stored_->getSubtypeCount(); ++i) {
      const auto id = ParseInt64(AttributeOf(*stored_->getSubtype(i), "iceberg.id"));
      names.push_back({stored_->getFieldName(i), static_cast<int>(id.value_or(-1))});
    }
    for (const ParquetField& field : wanted_.children) {
      const std::optional<size_t> found = FindStoredField(field, names);
      children_.emplace_back(field, found ? stored_->getSubtype(*found) : nullptr,
                             path_ + (path_.empty() ? "" : ".") + field.name, must_be_exact,
                             leaves);
    }
  }

  Column Fill(int rows) const {
    if (wanted_.if_missing) return Take(*wanted_.if_missing, RowList(rows, 0));
    if (!wanted_.type.nullable() && rows > 0) throw NullRefused();
    return Column::Nulls(wanted_.type, rows);
  }

  std::vector<Column> ReadFields(const orc::Type& selected, const orc::ColumnVectorBatch& vector,
                                 int rows) const {
    const auto& vectors = static_cast<const orc::StructVectorBatch&>(vector).fields;
    std::vector<Column> fields;
    for (const ColumnImport& child : children_) {
      if (child.stored_ == nullptr) {
        fields.push_back(child.Fill(rows));
        continue;
      }
      size_t index = 0;
      while (selected.getSubtype(index)->getColumnId() != child.stored_->getColumnId()) ++index;
      fields.push_back(child.Run(*selected.getSubtype(index), *vectors[index], rows, &vector));
    }
    return fields;
  }

  Buffer ReadOffsets(const orc::DataBuffer<int64_t>& stored, int rows) const {
    BufferBuilder offsets;
    offsets.Append<int32_t>(0);
    for (int row = 1; row <= rows; ++row) {
      if (stored[row] < stored[row - 1] || stored[row] > INT32_MAX) throw Unsound();
      offsets.Append(static_cast<int32_t>(stored[row]));
    }
    return offsets.Finish();
  }

  Column ReadLists(const orc::Type& selected, const orc::ColumnVectorBatch& vector,
                   int rows) const {
    const auto part = [&](size_t index, const orc::ColumnVectorBatch& items,
                          const Buffer& offsets) {
      const int count = reinterpret_cast<const int32_t*>(offsets.get())[rows];
      return children_[index].Run(*selected.getSubtype(index), items, count, nullptr);
    };
    if (wanted_.type.Is(TypeId::kArray)) {
      const auto& lists = static_cast<const orc::ListVectorBatch&>(vector);
      const Buffer offsets = ReadOffsets(lists.offsets, rows);
      return Column::List(rows, offsets, part(0, *lists.elements, offsets));
    }
    const auto& maps = static_cast<const orc::MapVectorBatch&>(vector);
    const Buffer offsets = ReadOffsets(maps.offsets, rows);
    const Column keys = part(0, *maps.keys, offsets);
    const Column values = part(1, *maps.elements, offsets);
    return Column::List(rows, offsets, Column::Struct(keys.size(), {keys, values}));
  }

  // A direct string's length is not checked by the library.
  std::string_view BytesAt(const orc::StringVectorBatch& strings, int row) const {
    if (strings.length[row] < 0 || strings.length[row] > INT32_MAX) throw Unsound();
    return {strings.data[row], static_cast<size_t>(strings.length[row])};
  }

  Column ReadScalars(const orc::ColumnVectorBatch& vector, int rows) const {
    ColumnBuilder out(wanted_.type);
    const auto each = [&](auto&& append) {
      for (int row = 0; row < rows; ++row) IsNull(vector, row) ? out.AppendNull() : append(row);
    };
    try {
      if (const auto* longs = dynamic_cast<const orc::LongVectorBatch*>(&vector)) {
        if (wanted_.type.Is(TypeId::kBoolean)) {
          each([&](int row) { out.Append(longs->data[row] != 0); });
        } else {
          each([&](int row) { import_->AppendInteger(longs->data[row], out); });
        }
      } else if (const auto* reals = dynamic_cast<const orc::DoubleVectorBatch*>(&vector)) {
        each([&](int row) { import_->AppendReal(reals->data[row], out); });
      } else if (const auto* strings = dynamic_cast<const orc::StringVectorBatch*>(&vector)) {
        each([&](int row) { import_->AppendBytes(BytesAt(*strings, row), out); });
      } else if (const auto* times = dynamic_cast<const orc::TimestampVectorBatch*>(&vector)) {
        each([&](int row) {
          import_->AppendTimestamp(times->data[row], times->nanoseconds[row], out);
        });
      } else if (const auto* narrow = dynamic_cast<const orc::Decimal64VectorBatch*>(&vector)) {
        each([&](int row) { import_->AppendDecimal(narrow->values[row], out); });
      } else {
        const auto& wide = dynamic_cast<const orc::Decimal128VectorBatch&>(vector).values;
        each([&](int row) {
          const Int128 high = wide[row].getHighBits();
          import_->AppendDecimal(high << 64 | wide[row].getLowBits(), out);
        });
      }
    } catch (const Error& error) {
      throw error.Within(fmt::format("column '{}'", path_));
    }
    return out.Finish();
  }

  const ParquetField& wanted_;
  const orc::Type* stored_;
  std::string path_;
  std::optional<ScalarImport> import_;
  std::vector<ColumnImport> children_;
};

class OrcReader final : public FileReader {
 public:
  OrcReader(Storage& storage, FileSlice slice, const ParquetFields& wanted)
      : slice_(std::move(slice)),
        wanted_{.type = Type::Row({}), .children = wanted},
        file_(storage.Open(slice_.path)) {
    NamingFile([&] { Open(); });
  }

  std::optional<Batch> Next(int max_rows) override {
    std::optional<Batch> batch;
    if (next_row_ < end_row_) NamingFile([&] { batch = ReadBatch(max_rows); });
    return batch;
  }

  FilePosition position() const override { return {next_row_, std::to_string(file_->size())}; }

 private:
  void NamingFile(const std::function<void()>& action) const {
    try {
      action();
    } catch (const Error& error) {
      throw error.Within(slice_.path);
    } catch (const orc::ParseError& error) {
      throw DataError("{}: Not a sound ORC file: {}", slice_.path, error.what());
    } catch (const std::exception& error) {
      throw DataError("{}: Can't read it as ORC: {}", slice_.path, error.what());
    }
  }

  void Open() {
    if (slice_.resume_at && slice_.resume_at->fingerprint != position().fingerprint) {
      throw UserError("The file has changed since it was partly read. Start over with --fresh.");
    }
    orc::ReaderOptions options;
    options.setMemoryPool(memory_).setErrorStream(unheard_);
    reader_ = orc::createReader(std::make_unique<OrcInput>(*file_, slice_.path), options);
    if (reader_->getType().getKind() != orc::STRUCT) throw DataError("Its rows are not structs.");
    std::list<uint64_t> leaves;
    import_.emplace(wanted_, &reader_->getType(), "", /*must_be_exact=*/false, leaves);
    FindRows();
    const int64_t first_row = next_row_;
    if (slice_.resume_at) next_row_ = std::max(next_row_, slice_.resume_at->offset);
    if (next_row_ >= end_row_) return;
    orc::RowReaderOptions row_options;
    row_options.includeTypes(leaves).range(slice_.begin, slice_.end - slice_.begin);
    rows_ = reader_->createRowReader(row_options);
    if (next_row_ > first_row) rows_->seekToRow(next_row_);
  }

  void FindRows() {
    uint64_t rows = 0;
    for (uint64_t i = 0; i < reader_->getNumberOfStripes(); ++i) {
      const std::unique_ptr<orc::StripeInformation> stripe = reader_->getStripe(i);
      if (stripe->getOffset() >= static_cast<uint64_t>(file_->size())) throw Miscounted();
      const auto offset = static_cast<int64_t>(stripe->getOffset());
      rows += stripe->getNumberOfRows();
      if (offset < slice_.begin) next_row_ = static_cast<int64_t>(rows);
      if (offset < slice_.end) end_row_ = static_cast<int64_t>(rows);
    }
    if (rows != reader_->getNumberOfRows() || rows > INT64_MAX) throw Miscounted();
  }

  Batch ReadBatch(int max_rows) {
    if (!vectors_ || vectors_->capacity != static_cast<uint64_t>(max_rows)) {
      vectors_ = rows_->createRowBatch(max_rows);
    }
    if (!rows_->next(*vectors_) || rows_->getRowNumber() != static_cast<uint64_t>(next_row_)) {
      throw Miscounted();
    }
    const auto rows = static_cast<int>(vectors_->numElements);
    try {
      const Column all = import_->Run(rows_->getSelectedType(), *vectors_, rows, nullptr);
      next_row_ += rows;
      return {.rows = rows, .columns = all.children()};
    } catch (const Error& error) {
      throw error.Within(fmt::format("rows {} to {}", next_row_ + 1, next_row_ + rows));
    }
  }

  static Error Miscounted() { return DataError("Not a sound ORC file: its row counts disagree."); }

  FileSlice slice_;
  ParquetField wanted_;
  std::unique_ptr<InputFile> file_;
  OrcMemory memory_;
  std::ostream unheard_{nullptr};
  std::unique_ptr<orc::Reader> reader_;
  std::optional<ColumnImport> import_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> vectors_;
  int64_t next_row_ = 0;
  int64_t end_row_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> OpenOrc(Storage& storage, const FileSlice& slice,
                                    const ParquetFields& wanted) {
  return std::make_unique<OrcReader>(storage, slice, wanted);
}

}  // namespace moulin
