#include "iceberg/metadata_files.h"

#include <algorithm>

#include "formats/compression.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {

std::string LocationOf(std::string_view folder) {
  return (IsS3Path(folder) ? "" : "file://") + AbsolutePath(folder);
}

TableMetadata ReadMetadataFile(Storage& storage, const std::string& file) {
  constexpr size_t kMaxMetadataBytes = 1 << 30;
  const std::string bytes = storage.ReadAll(file);
  if (!bytes.starts_with("\x1F\x8B")) return TableMetadata::Parse(bytes, file);
  return TableMetadata::Parse(Decompress(Compression::kGzip, bytes, kMaxMetadataBytes), file);
}

void DiscardOldMetadata(Storage& storage, const TableMetadata& base, const TableMetadata& next) {
  if (!kDeleteOldMetadata.Get(next.properties())) return;
  const std::vector<std::string> kept = next.PreviousFiles();
  for (const std::string& old : base.PreviousFiles()) {
    // The log is other engines' to write too, so it is not trusted to name just any path.
    if (old.ends_with(".metadata.json") && std::ranges::count(kept, old) == 0) storage.Discard(old);
  }
}

}  // namespace moulin::iceberg
