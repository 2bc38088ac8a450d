#include "formats/parquet/bloom_filter.h"

#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/properties.h>

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/error.h"

namespace moulin {
namespace {

using parquet::BlockSplitBloomFilter;

// Walks a footer in Thrift's compact protocol, and notes where each ColumnMetaData ends.
class FooterWalk {
 public:
  enum Kind : uint8_t {
    kTrue = 1,
    kFalse,
    kByte,
    kI16,
    kI32,
    kI64,
    kDouble,
    kBinary,
    kList,
    kStruct = 12
  };

  explicit FooterWalk(std::string_view footer) : footer_(footer) { Skip(kStruct); }

  // The positions of their closing bytes.
  std::vector<size_t> column_ends;

 private:
  uint8_t Byte() { return footer_.at(position_++); }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }

  void Skip(int kind) {
    if (kind == kStruct) return SkipStruct();
    MOULIN_CHECK(kind <= kList);
    if (kind == kList) {
      const uint8_t header = Byte();
      for (uint64_t left = header >> 4 == 15 ? Varint() : header >> 4; left > 0; --left)
        Skip(header & 15);
    } else if (kind <= kByte || kind == kDouble) {
      position_ += kind == kDouble ? 8 : 1;
    } else if (const uint64_t number = Varint(); kind == kBinary) {
      position_ += number;
    }
  }

  void SkipStruct() {
    // FileMetaData.row_groups, RowGroup.columns, ColumnChunk.meta_data
    static const std::vector<uint64_t> kColumnPath = {4, 1, 3};
    path_.push_back(0);
    while (const uint8_t header = Byte()) {
      path_.back() = header >> 4 == 0 ? Varint() / 2 : path_.back() + (header >> 4);
      // A boolean field is all in its header.
      if ((header & 15) > kFalse) Skip(header & 15);
    }
    path_.pop_back();
    if (path_ == kColumnPath) column_ends.push_back(position_ - 1);
  }

  std::string_view footer_;
  size_t position_ = 0;
  std::vector<uint64_t> path_;
};

// Thrift's integers are encoded as ByteWriter's are.
void AddField(ByteWriter& out, FooterWalk::Kind kind, int id, int64_t value) {
  out.Raw(std::string(1, static_cast<char>(kind))).Int(id).Int(value);
}

}  // namespace

std::string MakeBloomFilter(std::vector<uint64_t> hashes, double false_share, int64_t max_bytes) {
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  const uint64_t wanted = BlockSplitBloomFilter::OptimalNumOfBytes(
      std::min<uint64_t>(hashes.size(), UINT32_MAX), false_share);
  BlockSplitBloomFilter filter;
  filter.Init(std::min(wanted, std::bit_floor(static_cast<uint64_t>(max_bytes))));
  for (const uint64_t hash : hashes) filter.InsertHash(hash);
  const auto stream = arrow::io::BufferOutputStream::Create().ValueOrDie();
  filter.WriteTo(stream.get());
  return stream->Finish().ValueOrDie()->ToString();
}

bool MayHoldAny(std::string_view filter, std::span<const uint64_t> hashes) {
  arrow::io::BufferReader stream(std::make_shared<arrow::Buffer>(filter));
  const auto loaded =
      BlockSplitBloomFilter::Deserialize(parquet::ReaderProperties(), &stream, std::ssize(filter));
  return std::ranges::any_of(hashes, [&](uint64_t hash) { return loaded.FindHash(hash); });
}

std::string AddBloomFilters(std::string_view footer, std::span<const BloomFilterPlace> places) {
  constexpr std::string_view kMagic = "PAR1";
  constexpr int kOffsetField = 14;
  constexpr int kLengthField = 15;
  footer.remove_suffix(sizeof(uint32_t) + kMagic.size());
  const std::vector<size_t> ends = FooterWalk(footer).column_ends;
  MOULIN_CHECK(ends.size() == places.size());
  ByteWriter out;
  size_t copied = 0;
  for (size_t i = 0; i < ends.size(); ++i) {
    if (places[i].length == 0) continue;
    out.Raw(footer.substr(copied, ends[i] - copied));
    copied = ends[i];
    AddField(out, FooterWalk::kI64, kOffsetField, places[i].offset);
    AddField(out, FooterWalk::kI32, kLengthField, places[i].length);
  }
  std::string edited = out.Raw(footer.substr(copied)).Finish();
  const auto length = static_cast<uint32_t>(edited.size());
  return edited.append(reinterpret_cast<const char*>(&length), sizeof length).append(kMagic);
}

}  // namespace moulin
