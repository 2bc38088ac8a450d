#include "formats/parquet/run_decoder.h"

#include <algorithm>
#include <cstring>

#include "base/bytes.h"
#include "base/error.h"

namespace moulin {
namespace {

Error Damaged() { return DataError("Not a sound Parquet file: a page's runs are malformed."); }

}  // namespace

RunDecoder::RunDecoder(std::string_view bytes, int bit_width)
    : rest_(bytes), bit_width_(bit_width) {
  if (bit_width > 32) throw Damaged();
}

void RunDecoder::StartRun() {
  uint64_t header = 0;
  for (int shift = 0;; shift += 7) {
    if (rest_.empty() || shift > 28) throw Damaged();
    const auto byte = static_cast<uint8_t>(rest_[0]);
    rest_.remove_prefix(1);
    header |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  const bool is_packed = header % 2 == 1;
  left_in_run_ = static_cast<int64_t>(header / 2) * (is_packed ? 8 : 1);
  packed_ = {};
  repeated_ = 0;
  if (is_packed && bit_width_ > 0) {
    // Some writers leave out the padding of the last run.
    packed_ = rest_.substr(0, header / 2 * bit_width_);
    left_in_run_ = std::ssize(packed_) * 8 / bit_width_;
    next_bit_ = 0;
    rest_.remove_prefix(packed_.size());
  } else if (bit_width_ > 0) {
    const size_t bytes = (bit_width_ + 7) / 8;
    if (bytes > rest_.size()) throw Damaged();
    std::memcpy(&repeated_, rest_.data(), bytes);
    rest_.remove_prefix(bytes);
  }
}

void RunDecoder::Unpack(std::span<int32_t> values) {
  const size_t width = bit_width_;
  const uint64_t mask = (uint64_t{1} << width) - 1;
  const char* bytes = packed_.data();
  // A whole word is loaded for each value, which may reach into the runs that follow.
  const size_t readable = packed_.size() + rest_.size();
  size_t bit = next_bit_;
  next_bit_ += values.size() * width;
  if (next_bit_ / 8 + sizeof(uint64_t) <= readable) {
#pragma GCC unroll 8
    for (int32_t& value : values) {
      value = static_cast<int32_t>(Load<uint64_t>(bytes + bit / 8) >> (bit % 8) & mask);
      bit += width;
    }
    return;
  }
  for (int32_t& value : values) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + bit / 8, std::min(sizeof word, readable - bit / 8));
    value = static_cast<int32_t>(word >> (bit % 8) & mask);
    bit += width;
  }
}

void RunDecoder::Read(std::span<int32_t> values) {
  while (!values.empty()) {
    while (left_in_run_ == 0) StartRun();
    const std::span<int32_t> part = values.first(std::min(left_in_run_, std::ssize(values)));
    if (packed_.empty()) {
      std::ranges::fill(part, repeated_);
    } else {
      Unpack(part);
    }
    left_in_run_ -= std::ssize(part);
    values = values.subspan(part.size());
  }
}

bool RunDecoder::SkipIfAll(int32_t value, int count) {
  while (left_in_run_ == 0) StartRun();
  if (!packed_.empty() || repeated_ != value || left_in_run_ < count) return false;
  left_in_run_ -= count;
  return true;
}

}  // namespace moulin
