#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace moulin {

// Decodes Parquet's mix of repeated and bit-packed runs, which holds levels and dictionary indices.
// Bytes that end too soon are a data error.
class RunDecoder {
 public:
  RunDecoder() = default;
  RunDecoder(std::string_view bytes, int bit_width);

  void Read(std::span<int32_t> values);
  // Passes over the next `count` if one run says that they are all `value`.
  bool SkipIfAll(int32_t value, int count);

 private:
  void StartRun();
  void Unpack(std::span<int32_t> values);

  std::string_view rest_;
  int bit_width_ = 0;
  int64_t left_in_run_ = 0;
  int32_t repeated_ = 0;
  std::string_view packed_;  // empty in a repeated run
  size_t next_bit_ = 0;
};

}  // namespace moulin
