#include "connectors/filesystem/file_split.h"

#include "base/bytes.h"
#include "base/error.h"

namespace moulin {
namespace {

constexpr std::string_view kFormat = "file-split";
constexpr int kVersion = 1;

}  // namespace

FileSplit FileSplit::Decode(const Split& split) {
  ByteReader reader(Unseal(kFormat, kVersion, split.state, split.id).payload);
  FileSplit file;
  file.slice.path = reader.Bytes();
  file.slice.begin = reader.Int();
  file.slice.end = reader.Int();
  file.file_bytes = reader.Int();
  file.modified_millis = reader.Int();
  if (!reader.AtEnd()) file.slice.resume_at = {reader.Int(), static_cast<uint64_t>(reader.Int())};
  return file;
}

Split FileSplit::Encode() const {
  ByteWriter writer;
  writer.Bytes(slice.path).Int(slice.begin).Int(slice.end).Int(file_bytes).Int(modified_millis);
  if (slice.resume_at) {
    writer.Int(slice.resume_at->offset).Int(static_cast<int64_t>(slice.resume_at->fingerprint));
  }
  return {fmt::format("{}@{}", slice.path, slice.begin), Seal(kFormat, kVersion, writer.Finish())};
}

}  // namespace moulin
