#include "formats/compression.h"

#include <arrow/result.h>
#include <arrow/util/compression.h>

#include "base/error.h"

namespace moulin {
namespace {

template <typename T>
T Checked(arrow::Result<T> result) {
  if (!result.ok()) {
    throw DataError("The compressed data is damaged ({}).", result.status().message());
  }
  return std::move(result).ValueUnsafe();
}

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

std::unique_ptr<arrow::util::Codec> MakeCodec(Compression compression) {
  using arrow::util::Codec;
  if (compression == Compression::kZstd) return Checked(Codec::Create(arrow::Compression::ZSTD));
  if (compression == Compression::kBzip2) return Checked(Codec::Create(arrow::Compression::BZ2));
  arrow::util::GZipCodecOptions options;
  // zlib's own default. Arrow's is 9, which takes several times as long for little gain.
  options.compression_level = 6;
  if (compression == Compression::kRawDeflate) {
    options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  }
  return Checked(Codec::Create(arrow::Compression::GZIP, options));
}

std::string CompressWith(arrow::util::Codec& codec, std::string_view input) {
  std::string output(codec.MaxCompressedLen(std::ssize(input), BytesOf(input)), '\0');
  output.resize(Checked(codec.Compress(std::ssize(input), BytesOf(input), std::ssize(output),
                                       reinterpret_cast<uint8_t*>(output.data()))));
  return output;
}

// Arrow has bzip2 only as a stream.
std::string CompressBzip2(std::string_view input) {
  const auto stream = Checked(MakeCodec(Compression::kBzip2)->MakeCompressor());
  // The library's stated worst case.
  std::string output(input.size() + input.size() / 100 + 600, '\0');
  auto* const bytes = reinterpret_cast<uint8_t*>(output.data());
  int64_t size = 0;
  while (!input.empty()) {
    const auto step = Checked(stream->Compress(std::ssize(input), BytesOf(input),
                                               std::ssize(output) - size, bytes + size));
    input.remove_prefix(step.bytes_read);
    size += step.bytes_written;
  }
  const auto end = Checked(stream->End(std::ssize(output) - size, bytes + size));
  MOULIN_CHECK(!end.should_retry);
  output.resize(size + end.bytes_written);
  return output;
}

class CompressedFile final : public OutputFile {
 public:
  CompressedFile(Compression compression, std::unique_ptr<OutputFile> file)
      : compression_(compression), file_(std::move(file)) {}

  void Append(std::string_view bytes) override {
    if (!bytes.empty()) file_->Append(Compress(compression_, bytes));
  }
  void Close() override { file_->Close(); }
  int64_t buffered_bytes() const override { return file_->buffered_bytes(); }

 private:
  Compression compression_;
  std::unique_ptr<OutputFile> file_;
};

}  // namespace

std::optional<Compression> CompressionOfPath(std::string_view path) {
  // Arrow's gzip codec also recognises the zlib header that ".deflate" files have.
  if (path.ends_with(".gz") || path.ends_with(".gzip") || path.ends_with(".deflate")) {
    return Compression::kGzip;
  }
  if (path.ends_with(".zst")) return Compression::kZstd;
  if (path.ends_with(".bz2")) return Compression::kBzip2;
  if (path.ends_with(".xz")) {
    throw UserError("Can't read '{}': xz is not supported. Use gzip, zstd or bzip2.", path);
  }
  return std::nullopt;
}

struct Decompressor::Codec {
  std::shared_ptr<arrow::util::Decompressor> stream;
};

Decompressor::Decompressor(Compression compression)
    : codec_(std::make_unique<Codec>(Checked(MakeCodec(compression)->MakeDecompressor()))) {}

Decompressor::~Decompressor() = default;

size_t Decompressor::Run(std::string_view& input, char* output, size_t capacity) {
  arrow::util::Decompressor& stream = *codec_->stream;
  if (at_boundary_) {
    if (input.empty()) return 0;
    MOULIN_CHECK(stream.Reset().ok());
  }
  const auto step =
      Checked(stream.Decompress(std::ssize(input), BytesOf(input), static_cast<int64_t>(capacity),
                                reinterpret_cast<uint8_t*>(output)));
  at_boundary_ = stream.IsFinished();
  if (step.bytes_read == 0 && step.bytes_written == 0 && !input.empty() && !at_boundary_) {
    throw DataError("The compressed data is damaged.");
  }
  input.remove_prefix(step.bytes_read);
  return step.bytes_written;
}

std::string Decompress(Compression compression, std::string_view input, size_t limit_bytes) {
  Decompressor decompressor(compression);
  std::string output(input.size() * 4 + 64, '\0');
  size_t size = 0;
  do {
    if (size == output.size()) output.resize(size * 2);
    const size_t count = decompressor.Run(input, output.data() + size, output.size() - size);
    size += count;
    if (size > limit_bytes) throw DataError("A compressed block is over {} bytes.", limit_bytes);
    if (count == 0 && input.empty() && !decompressor.at_boundary()) {
      throw DataError("The compressed data is cut short.");
    }
    // Some Avro writers leave part of a zlib trailer after a raw stream.
  } while (!decompressor.at_boundary() ||
           (!input.empty() && compression != Compression::kRawDeflate));
  output.resize(size);
  return output;
}

std::string DecompressSnappy(std::string_view input, size_t limit_bytes) {
  // A block starts with its size, as a varint of up to five bytes.
  uint64_t size = 0;
  for (size_t i = 0; i < std::min<size_t>(input.size(), 5); ++i) {
    size |= static_cast<uint64_t>(input[i] & 0x7F) << (7 * i);
    if ((input[i] & 0x80) == 0) break;
  }
  if (size > limit_bytes) throw DataError("A compressed block is over {} bytes.", limit_bytes);
  // Snappy's longest copy takes 3 bytes for 64.
  if (size > input.size() * 32) throw DataError("The compressed data is damaged.");
  std::string output(size, '\0');
  Checked(Checked(arrow::util::Codec::Create(arrow::Compression::SNAPPY))
              ->Decompress(std::ssize(input), BytesOf(input), std::ssize(output),
                           reinterpret_cast<uint8_t*>(output.data())));
  return output;
}

std::string Compress(Compression compression, std::string_view input) {
  if (compression == Compression::kBzip2) return CompressBzip2(input);
  return CompressWith(*MakeCodec(compression), input);
}

std::string CompressSnappy(std::string_view input) {
  return CompressWith(*Checked(arrow::util::Codec::Create(arrow::Compression::SNAPPY)), input);
}

std::unique_ptr<OutputFile> Compressing(Compression compression, std::unique_ptr<OutputFile> file) {
  return std::make_unique<CompressedFile>(compression, std::move(file));
}

}  // namespace moulin
