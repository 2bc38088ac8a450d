#include "formats/parquet/flat_column.h"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/utf8.h"
#include "data/column_builder.h"
#include "data/decimal_bytes.h"
#include "formats/parquet/run_decoder.h"

namespace moulin {
namespace {

using parquet::Encoding;
using parquet::LogicalType;
using Physical = parquet::Type;

// Dictionary entries up to this long are copied by one move of this size.
constexpr int kShortBytes = 16;

Error Damaged(std::string_view what) { return DataError("Not a sound Parquet file: {}.", what); }

std::string_view TakeBytes(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) throw Damaged("a page ends too soon");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string_view TakeSized(std::string_view& bytes) {
  return TakeBytes(bytes, Load<uint32_t>(TakeBytes(bytes, sizeof(uint32_t)).data()));
}

bool HoldsValuesOf(const parquet::ColumnDescriptor& column, const Type& type) {
  const LogicalType& logical = *column.logical_type();
  const Physical::type physical = column.physical_type();
  if (type.Is(TypeId::kDecimal)) {
    return logical.is_decimal() && column.type_scale() == type.scale() &&
           column.type_precision() <= type.precision() && physical != Physical::BYTE_ARRAY &&
           column.type_length() <= 16;
  }
  if (type.IsTimestamp()) {
    const auto* stored = dynamic_cast<const parquet::TimestampLogicalType*>(&logical);
    return stored != nullptr && 3 * static_cast<int>(stored->time_unit()) == type.precision();
  }
  if (type.Is(TypeId::kDate)) return logical.is_date();
  if (type.layout() == Layout::kBytes)
    return physical == Physical::BYTE_ARRAY && (logical.is_string() || logical.is_none());
  if (type.IsFloating())
    return physical == (type.Is(TypeId::kFloat) ? Physical::FLOAT : Physical::DOUBLE);
  const auto* integer = dynamic_cast<const parquet::IntLogicalType*>(&logical);
  const bool is_signed = integer != nullptr ? integer->is_signed() : logical.is_none();
  return is_signed && ((physical == Physical::INT32 && type.Is(TypeId::kInt)) ||
                       (physical == Physical::INT64 && type.Is(TypeId::kBigInt)));
}

bool IsKnown(Encoding::type encoding) {
  return encoding == Encoding::PLAIN || encoding == Encoding::PLAIN_DICTIONARY ||
         encoding == Encoding::RLE_DICTIONARY || encoding == Encoding::RLE ||
         encoding == Encoding::BIT_PACKED;
}

class ChunkReader final : public FlatColumnReader {
 public:
  ChunkReader(std::unique_ptr<parquet::PageReader> pages, const parquet::ColumnDescriptor& column,
              Type type)
      : pages_(std::move(pages)),
        type_(std::move(type)),
        is_optional_(column.max_definition_level() > 0),
        is_big_endian_(column.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY),
        stored_width_(is_big_endian_ ? column.type_length()
                                     : parquet::GetTypeByteSize(column.physical_type())) {}

  Column Read(int rows) override {
    std::vector<Column> parts;
    while (rows > 0) {
      while (left_in_page_ == 0) StartPage();
      const int count = std::min(rows, left_in_page_);
      parts.push_back(ReadFromPage(count));
      rows -= count;
      left_in_page_ -= count;
    }
    return Concat(parts);
  }

 private:
  void StartPage() {
    page_ = pages_->NextPage();
    if (!page_) throw Damaged("its row counts disagree");
    values_ = {reinterpret_cast<const char*>(page_->data()), static_cast<size_t>(page_->size())};
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE)
      return SetDictionary(static_cast<const parquet::DictionaryPage&>(*page_).num_values());
    const auto& data = static_cast<const parquet::DataPage&>(*page_);
    if (page_->type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& header = static_cast<const parquet::DataPageV2&>(data);
      TakeBytes(values_, header.repetition_levels_byte_length());
      levels_ = {TakeBytes(values_, header.definition_levels_byte_length()), 1};
    } else if (is_optional_) {
      if (static_cast<const parquet::DataPageV1&>(data).definition_level_encoding() !=
          Encoding::RLE)
        throw Damaged("a page's levels are not in the encoding that its column names");
      levels_ = {TakeSized(values_), 1};
    }
    left_in_page_ = data.num_values();
    has_indices_ = data.encoding() == Encoding::RLE_DICTIONARY ||
                   data.encoding() == Encoding::PLAIN_DICTIONARY;
    if (left_in_page_ < 0 || (!has_indices_ && data.encoding() != Encoding::PLAIN))
      throw Damaged("a page is not as its column says");
    // A page of nothing but nulls may lack even the width.
    if (has_indices_)
      indices_ = values_.empty() ? RunDecoder()
                                 : RunDecoder(values_.substr(1), static_cast<uint8_t>(values_[0]));
  }

  void SetDictionary(int count) {
    if (count < 0) throw Damaged("a dictionary has no size");
    dictionary_ = ReadPlain(count);
    short_entries_.clear();
    if (dictionary_->layout() != Layout::kBytes) return;
    for (int entry = 0; entry < count; ++entry) {
      if (dictionary_->LengthAt(entry) > kShortBytes) return short_entries_.clear();
      std::ranges::copy(dictionary_->BytesAt(entry), short_entries_.emplace_back().data());
    }
  }

  Column ReadFromPage(int rows) {
    if (!is_optional_ || levels_.SkipIfAll(1, rows)) return ReadValues(rows);
    RowList places(rows);
    levels_.Read(places);
    int count = 0;
    for (int32_t& place : places) {
      const int32_t is_there = place & 1;
      place = count | (is_there - 1);
      count += is_there;
    }
    return count == 0 ? Column::Nulls(type_, rows) : Take(ReadValues(count), places);
  }

  Column ReadValues(int count) {
    if (!has_indices_) return ReadPlain(count);
    entries_.resize(count);
    indices_.Read(entries_);
    const auto size = static_cast<uint32_t>(dictionary_ ? dictionary_->size() : 0);
    uint32_t is_outside = 0;
    for (const int32_t entry : entries_) is_outside |= static_cast<uint32_t>(entry) >= size ? 1 : 0;
    if (is_outside != 0) throw Damaged("an index lies outside its dictionary");
    return short_entries_.empty() ? Take(*dictionary_, entries_) : GatherShort();
  }

  Column GatherShort() const {
    BufferBuilder offsets;
    BufferBuilder bytes;
    auto* ends = offsets.Extend<int32_t>(entries_.size() + 1);
    char* out = bytes.Extend<char>(entries_.size() * kShortBytes);
    const int32_t* starts = dictionary_->offsets();
    const auto* texts = short_entries_.data();
    int32_t end = *ends = 0;
    for (const int32_t entry : entries_) {
      std::memcpy(out + end, texts[entry].data(), kShortBytes);
      *++ends = end += starts[entry + 1] - starts[entry];
    }
    bytes.Truncate(end);
    return Column::Bytes(static_cast<int>(entries_.size()), offsets.Finish(), bytes.Finish());
  }

  Column ReadPlain(int count) {
    if (type_.layout() == Layout::kBytes) return ReadPlainBytes(count);
    const size_t width = stored_width_;
    const std::string_view stored = TakeBytes(values_, count * width);
    BufferBuilder values;
    if (!type_.Is(TypeId::kDecimal)) {
      values.AppendBytes(stored.data(), stored.size());
    } else {
      auto* out = values.Extend<Int128>(count);
      for (const char* at = stored.data(); at != stored.data() + stored.size(); at += width) {
        *out++ = is_big_endian_ ? DecimalFromBytes({at, width})
                 : width == 4   ? Load<int32_t>(at)
                                : Load<int64_t>(at);
      }
    }
    return Column::Fixed(type_.layout(), count, values.Finish());
  }

  Column ReadPlainBytes(int count) {
    ColumnBuilder builder(Layout::kBytes);
    for (int row = 0; row < count; ++row) builder.AppendBytes(TakeSized(values_));
    Column column = builder.Finish();
    const std::string_view all(column.bytes(), column.offsets()[count]);
    if (type_.IsString() && ValidUtf8Prefix(all) != all.size())
      throw DataError("A string is not valid UTF-8. Declare the column as BYTES.");
    return column;
  }

  std::unique_ptr<parquet::PageReader> pages_;
  const Type type_;
  const bool is_optional_;
  const bool is_big_endian_;
  const int stored_width_;
  std::optional<Column> dictionary_;
  // The same again, if all of them are short.
  std::vector<std::array<char, kShortBytes>> short_entries_;
  std::shared_ptr<parquet::Page> page_;
  int left_in_page_ = 0;
  bool has_indices_ = false;
  RunDecoder levels_;
  RunDecoder indices_;
  std::string_view values_;
  RowList entries_;
};

}  // namespace

std::unique_ptr<FlatColumnReader> FlatColumnReader::Open(parquet::RowGroupReader& group, int leaf,
                                                         const Type& type) {
  const parquet::ColumnDescriptor& column = *group.metadata()->schema()->Column(leaf);
  const std::vector<Encoding::type> encodings = group.metadata()->ColumnChunk(leaf)->encodings();
  const bool has_known_levels = column.max_definition_level() == 0 ||
                                std::ranges::count(encodings, Encoding::RLE) > 0 ||
                                std::ranges::count(encodings, Encoding::BIT_PACKED) == 0;
  if (column.path()->ToDotVector().size() > 1 || column.max_repetition_level() > 0 ||
      encodings.empty() || !std::ranges::all_of(encodings, IsKnown) || !has_known_levels ||
      !HoldsValuesOf(column, type)) {
    return nullptr;
  }
  return std::make_unique<ChunkReader>(group.GetColumnPageReader(leaf), column, type);
}

}  // namespace moulin
