#include "formats/avro/avro_block.h"

#include <zlib.h>

#include "base/bytes.h"
#include "base/error.h"
#include "formats/compression.h"
#include "formats/text/bad_text.h"

namespace moulin {
namespace {

constexpr size_t kChecksumBytes = 4;

Compression CompressionOf(std::string_view codec) {
  if (codec == "deflate") return Compression::kRawDeflate;
  if (codec == "zstandard") return Compression::kZstd;
  if (codec == "bzip2") return Compression::kBzip2;
  throw DataError("The Avro codec {} is not supported. Use deflate, snappy, zstandard or bzip2.",
                  Excerpt(codec));
}

std::string ChecksumOf(std::string_view bytes) {
  const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  std::string text(kChecksumBytes, '\0');
  Store(text.data(), __builtin_bswap32(static_cast<uint32_t>(sum)));
  return text;
}

}  // namespace

std::string MakeAvroHeader(const AvroMetadata& metadata, std::string_view sync_marker) {
  ByteWriter header;
  header.Raw(kAvroMagic).Int(std::ssize(metadata));
  for (const auto& [key, value] : metadata) header.Bytes(key).Bytes(value);
  return header.Int(0).Raw(sync_marker).Finish();
}

std::string CompressAvroBlock(std::string_view codec, std::string_view block) {
  if (codec == "null") return std::string(block);
  if (codec == "snappy") return CompressSnappy(block) + ChecksumOf(block);
  return Compress(CompressionOf(codec), block);
}

std::string DecompressAvroBlock(std::string_view codec, std::string_view block) {
  if (codec == "null") return std::string(block);
  if (codec != "snappy") return Decompress(CompressionOf(codec), block, kMaxAvroBlockBytes);
  const size_t size = block.size() - std::min(block.size(), kChecksumBytes);
  std::string plain = DecompressSnappy(block.substr(0, size), kMaxAvroBlockBytes);
  if (ChecksumOf(plain) != block.substr(size)) throw DataError("An Avro block fails its checksum.");
  return plain;
}

}  // namespace moulin
