#include "iceberg/position_set.h"

#include <roaring/roaring.h>
#include <roaring/roaring64.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/error.h"

namespace moulin::iceberg {
namespace {

constexpr std::string_view kMagic = "\xD1\xD3\x39\x64";

// The magic and the bitmap, between their length and their checksum.
std::string Frame(std::string_view body) {
  const auto big_endian = [](size_t number) {
    const uint32_t swapped = __builtin_bswap32(static_cast<uint32_t>(number));
    return std::string(reinterpret_cast<const char*>(&swapped), sizeof swapped);
  };
  return big_endian(body.size())
      .append(body)
      .append(big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size())));
}

}  // namespace

PositionSet::PositionSet() : bitmap_(roaring64_bitmap_create(), roaring64_bitmap_free) {}

PositionSet PositionSet::FromVector(std::string_view blob) {
  std::string_view body = blob.size() < 8 ? "" : blob.substr(4, blob.size() - 8);
  if (!body.starts_with(kMagic) || Frame(body) != blob)
    throw CorruptionError("A deletion vector fails its checksum.");
  body.remove_prefix(kMagic.size());
  PositionSet set;
  set.bitmap_.reset(roaring64_bitmap_portable_deserialize_safe(body.data(), body.size()));
  if (!set.bitmap_ || !roaring64_bitmap_internal_validate(set.bitmap_.get(), nullptr))
    throw CorruptionError("A deletion vector is malformed.");
  return set;
}

std::string PositionSet::ToVector() const {
  roaring64_bitmap_run_optimize(bitmap_.get());
  std::string body(kMagic);
  body.resize(kMagic.size() + roaring64_bitmap_portable_size_in_bytes(bitmap_.get()));
  roaring64_bitmap_portable_serialize(bitmap_.get(), body.data() + kMagic.size());
  return Frame(body);
}

int64_t PositionSet::size() const {
  return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_.get()));
}

void PositionSet::Add(int64_t position) { roaring64_bitmap_add(bitmap_.get(), position); }

void PositionSet::Add(const PositionSet& other) {
  roaring64_bitmap_or_inplace(bitmap_.get(), other.bitmap_.get());
}

void PositionSet::Remove(const PositionSet& other) {
  roaring64_bitmap_andnot_inplace(bitmap_.get(), other.bitmap_.get());
}

int64_t PositionSet::CountBetween(int64_t begin, int64_t end) const {
  return static_cast<int64_t>(roaring64_bitmap_range_cardinality(bitmap_.get(), begin, end));
}

std::vector<int64_t> PositionSet::Between(int64_t begin, int64_t end) const {
  std::vector<int64_t> positions(CountBetween(begin, end));
  if (positions.empty()) return positions;
  roaring64_iterator_t* iterator = roaring64_iterator_create(bitmap_.get());
  roaring64_iterator_move_equalorlarger(iterator, begin);
  roaring64_iterator_read(iterator, reinterpret_cast<uint64_t*>(positions.data()),
                          positions.size());
  roaring64_iterator_free(iterator);
  return positions;
}

}  // namespace moulin::iceberg
