#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace moulin {

// Parquet's split-block Bloom filter, in its stored form.
std::string MakeBloomFilter(std::vector<uint64_t> hashes, double false_share, int64_t max_bytes);
bool MayHoldAny(std::string_view filter, std::span<const uint64_t> hashes);

struct BloomFilterPlace {
  int64_t offset = 0;
  int64_t length = 0;  // 0 for no filter
};

// A Parquet file's footer, made to point at filters, which Arrow's writer can't do. There is one
// place for each column chunk, in the footer's order.
std::string AddBloomFilters(std::string_view footer, std::span<const BloomFilterPlace> places);

}  // namespace moulin
