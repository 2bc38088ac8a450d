#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/storage.h"

namespace moulin {

enum class Compression : uint8_t { kGzip, kRawDeflate, kZstd, kBzip2 };

// By the file's extension. One that we know but can't read is the user's mistake.
std::optional<Compression> CompressionOfPath(std::string_view path);

// Decompresses a stream, or several joined end to end. Damage is a data error.
class Decompressor {
 public:
  explicit Decompressor(Compression compression);
  ~Decompressor();

  // Takes from the front of `input`, and returns how much of `output` it filled.
  size_t Run(std::string_view& input, char* output, size_t capacity);
  // Whether the input may end here.
  bool at_boundary() const { return at_boundary_; }

 private:
  struct Codec;
  std::unique_ptr<Codec> codec_;
  bool at_boundary_ = true;
};

// These refuse a result over `limit_bytes`.
std::string Decompress(Compression compression, std::string_view input, size_t limit_bytes);
std::string DecompressSnappy(std::string_view input, size_t limit_bytes);

// Results may be joined end to end, but for kRawDeflate.
std::string Compress(Compression compression, std::string_view input);
std::string CompressSnappy(std::string_view input);

// Compresses each Append on its own, so they should be large.
std::unique_ptr<OutputFile> Compressing(Compression compression, std::unique_ptr<OutputFile> file);

}  // namespace moulin
