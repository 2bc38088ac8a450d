// A batch is written as its columns' own buffers, each aligned, so reading one copies nothing. The
// layout is no stored format: a file never outlives its process.

#include "state/batch_file.h"

#include <fcntl.h>
#include <lz4.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/bytes.h"
#include "base/storage.h"

namespace moulin {
namespace {

constexpr size_t kAlignment = 16;

size_t Aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

// Leads a batch, and each column.
struct Header {
  int32_t rows;
  int32_t children;
  int32_t has_flags;  // row kinds, or a validity bitmap
  int32_t layout;
};

class Packer {
 public:
  std::string_view bytes() { return {out_.data<char>(), out_.size()}; }

  void Pack(const Batch& batch) {
    Put({batch.rows, static_cast<int32_t>(batch.columns.size()), batch.kinds ? 1 : 0, 0});
    if (batch.kinds) Put(batch.kinds.get(), batch.rows);
    for (const Column& column : batch.columns) Pack(column);
  }

 private:
  void Put(const void* bytes, size_t size) {
    out_.AppendBytes(bytes, size);
    Pad();
  }
  void Put(const Header& header) { Put(&header, sizeof header); }
  void Pad() {
    const size_t padding = Aligned(out_.size()) - out_.size();
    std::fill_n(out_.Extend(padding), padding, 0);
  }

  void Pack(const Column& column) {
    const Layout layout = column.layout();
    const int rows = column.size();
    const size_t fields = layout == Layout::kStruct ? column.children().size() : 0;
    Put({rows, static_cast<int32_t>(fields), column.may_have_nulls() ? 1 : 0,
         static_cast<int32_t>(layout)});
    if (column.may_have_nulls()) Put(column.validity().get(), BitmapBytes(rows));
    if (layout == Layout::kStruct) {
      for (const Column& field : column.children()) Pack(field);
    } else if (layout == Layout::kBytes || layout == Layout::kList) {
      PackVariable(column);
    } else {
      Put(column.values_buffer().get(), layout == Layout::kBits
                                            ? BitmapBytes(rows)
                                            : static_cast<size_t>(rows) * WidthOf(layout));
    }
  }

  void PackVariable(const Column& column) {
    const int32_t begin = column.offsets()[0];
    const int32_t length = column.offsets()[column.size()] - begin;
    auto* offsets = out_.Extend<int32_t>(column.size() + 1);
    for (int row = 0; row <= column.size(); ++row) offsets[row] = column.offsets()[row] - begin;
    Pad();
    if (column.layout() == Layout::kList) return Pack(column.items().Slice(begin, length));
    Put(column.bytes() + begin, length);
  }

  BufferBuilder out_;
};

class Unpacker {
 public:
  explicit Unpacker(Buffer bytes) : bytes_(std::move(bytes)) {}

  Batch UnpackBatch() {
    const auto header = Load<Header>(Next(sizeof(Header)).get());
    Batch batch{.rows = header.rows, .kinds = header.has_flags != 0 ? Next(header.rows) : nullptr};
    batch.columns = UnpackColumns(header.children);
    return batch;
  }

 private:
  Buffer Next(size_t size) {
    return {bytes_, bytes_.get() + std::exchange(position_, position_ + Aligned(size))};
  }

  std::vector<Column> UnpackColumns(int count) {
    std::vector<Column> columns(count);
    for (Column& column : columns) column = UnpackColumn();
    return columns;
  }

  Column UnpackColumn() {
    const auto header = Load<Header>(Next(sizeof(Header)).get());
    const auto layout = static_cast<Layout>(header.layout);
    const int rows = header.rows;
    const Buffer validity = header.has_flags != 0 ? Next(BitmapBytes(rows)) : nullptr;
    if (layout == Layout::kStruct)
      return Column::Struct(rows, UnpackColumns(header.children), validity);
    if (layout != Layout::kBytes && layout != Layout::kList) {
      const size_t size =
          layout == Layout::kBits ? BitmapBytes(rows) : static_cast<size_t>(rows) * WidthOf(layout);
      return Column::Fixed(layout, rows, Next(size), validity);
    }
    const Buffer offsets = Next((rows + 1) * sizeof(int32_t));
    if (layout == Layout::kList) return Column::List(rows, offsets, UnpackColumn(), validity);
    const auto length = Load<int32_t>(offsets.get() + rows * sizeof(int32_t));
    return Column::Bytes(rows, offsets, Next(length), validity);
  }

  Buffer bytes_;
  size_t position_ = 0;
};

// Calls pread or pwrite until all the bytes have moved.
template <typename Transfer>
void TransferAll(Transfer transfer, const std::string& path, int flags, char* bytes,
                 const BatchFile::Extent& extent) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  int failure = descriptor < 0 ? errno : 0;
  for (int64_t done = 0; failure == 0 && done < extent.stored_bytes;) {
    const ssize_t count =
        transfer(descriptor, bytes + done, extent.stored_bytes - done, extent.offset + done);
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EINTR) {
      failure = count == 0 ? ENODATA : errno;
    }
  }
  if (descriptor >= 0) close(descriptor);
  if (failure == 0) return;
  throw RetryableError("Can't keep rows in '{}', which 'io.tmp.dirs' moves: {}.", path,
                       std::generic_category().message(failure));
}

}  // namespace

BatchFile::~BatchFile() {
  if (!path_.empty()) Storage::Local().Discard(path_);
}

BatchFile::Extent BatchFile::Append(const Batch& batch) {
  Packer packer;
  packer.Pack(batch);
  const std::string_view plain = packer.bytes();
  if (plain.size() > LZ4_MAX_INPUT_SIZE)
    throw DataError("A batch of rows is over 2 GB. Lower 'execution.batch-rows'.");
  Extent extent{.offset = size_, .plain_bytes = static_cast<int32_t>(plain.size())};
  const int room = LZ4_compressBound(extent.plain_bytes);
  const auto stored = std::make_unique_for_overwrite<char[]>(room);
  extent.stored_bytes = LZ4_compress_default(plain.data(), stored.get(), extent.plain_bytes, room);
  extent.checksum = HashBytes({stored.get(), static_cast<size_t>(extent.stored_bytes)});
  if (path_.empty()) path_ = space_.NewPath("rows");
  TransferAll(pwrite, path_, O_WRONLY | O_CREAT, stored.get(), extent);
  size_ += extent.stored_bytes;
  return extent;
}

Batch BatchFile::Read(const Extent& extent) const {
  const auto stored = std::make_unique_for_overwrite<char[]>(extent.stored_bytes);
  TransferAll(pread, path_, O_RDONLY, stored.get(), extent);
  if (HashBytes({stored.get(), static_cast<size_t>(extent.stored_bytes)}) != extent.checksum)
    throw CorruptionError("'{}' is damaged: its checksum does not match.", path_);
  BufferBuilder plain;
  const int size = LZ4_decompress_safe(stored.get(), plain.Extend<char>(extent.plain_bytes),
                                       extent.stored_bytes, extent.plain_bytes);
  MOULIN_CHECK(size == extent.plain_bytes);
  return Unpacker(plain.Finish()).UnpackBatch();
}

}  // namespace moulin
