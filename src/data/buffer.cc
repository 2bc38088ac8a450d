#include "data/buffer.h"

#include <algorithm>
#include <new>

namespace moulin {

void BufferBuilder::Grow(size_t needed_bytes) {
  constexpr size_t kSmallest = 64;
  const size_t capacity =
      std::max({needed_bytes, capacity_ * 2, last_size_ + last_size_ / 8, kSmallest});
  auto* grown = static_cast<uint8_t*>(std::realloc(data_, capacity));
  if (grown == nullptr) throw std::bad_alloc();
  data_ = grown;
  capacity_ = capacity;
}

Buffer BufferBuilder::Finish() {
  last_size_ = size_;
  if (data_ == nullptr) Grow(1);
  size_ = capacity_ = 0;
  return {std::exchange(data_, nullptr), [](uint8_t* bytes) { std::free(bytes); }};
}

void BitmapBuilder::AppendRepeated(bool bit, size_t count) {
  for (; count > 0 && size_ % 8 != 0; --count) Append(bit);
  if (count >= 8) std::memset(bytes_.Extend(count / 8), bit ? 0xFF : 0, count / 8);
  size_ += count / 8 * 8;
  for (count %= 8; count > 0; --count) Append(bit);
}

void BitmapBuilder::AppendRange(const uint8_t* bits, size_t begin, size_t count) {
  const size_t end = begin + count;
  if (size_ % 8 == 0 && begin % 8 == 0) {
    bytes_.AppendBytes(bits + begin / 8, count / 8);
    size_ += count / 8 * 8;
    begin += count / 8 * 8;
  }
  for (; begin < end; ++begin) Append(GetBit(bits, begin));
}

void BitmapBuilder::Truncate(size_t size) {
  if (size >= size_) return;
  size_ = size;
  bytes_.Truncate(BitmapBytes(size));
  if (size % 8 != 0) bytes_.data()[size / 8] &= static_cast<uint8_t>((1U << (size % 8)) - 1);
}

Buffer IntersectValidity(const Buffer& left, const Buffer& right, size_t count) {
  if (!left || left == right) return right;
  if (!right) return left;
  BufferBuilder bytes;
  uint8_t* out = bytes.Extend(BitmapBytes(count));
  const uint8_t* left_bits = left.get();
  const uint8_t* right_bits = right.get();
  for (size_t i = 0; i < BitmapBytes(count); ++i) out[i] = left_bits[i] & right_bits[i];
  return bytes.Finish();
}

}  // namespace moulin
