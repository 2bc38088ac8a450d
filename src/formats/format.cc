#include "formats/format.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/avro/avro_format.h"
#include "formats/cdc/cdc_formats.h"
#include "formats/csv/csv_format.h"
#include "formats/json/json_format.h"
#include "formats/orc/orc_file.h"
#include "formats/parquet/parquet_file.h"
#include "formats/raw/raw_format.h"

namespace moulin {

FileSlice FileSlice::ReadFrom(ByteReader& reader) {
  FileSlice slice{std::string(reader.Bytes()), reader.Int(), reader.Int()};
  if (reader.Int() != 0) slice.resume_at = {reader.Int(), std::string(reader.Bytes())};
  slice.begin_mark = reader.Bytes();
  slice.end_mark = reader.Bytes();
  return slice;
}

void FileSlice::WriteTo(ByteWriter& writer) const {
  writer.Bytes(path).Int(begin).Int(end).Int(resume_at ? 1 : 0);
  if (resume_at) writer.Int(resume_at->offset).Bytes(resume_at->fingerprint);
  writer.Bytes(begin_mark).Bytes(end_mark);
}

std::vector<FileSlice> CutIntoSlices(const std::string& path, int64_t file_bytes,
                                     int64_t slice_bytes) {
  const int64_t count = std::max<int64_t>((file_bytes + slice_bytes / 2) / slice_bytes, 1);
  const int64_t step = file_bytes / count;
  std::vector<FileSlice> slices;
  for (int64_t i = 0; i < count; ++i) slices.push_back({path, i * step, (i + 1) * step});
  slices.back().end = FileSlice::kToEnd;
  return slices;
}

const std::vector<Format>& AllFormats() {
  static const std::vector<Format> kFormats = {
      AvroFormat(),         AvroConfluentFormat(), CanalJsonFormat(), CsvFormat(),
      DebeziumAvroFormat(), DebeziumJsonFormat(),  JsonFormat(),      MaxwellJsonFormat(),
      OrcFormat(),          ParquetFormat(),       RawFormat(),
  };
  return kFormats;
}

const Format& FindFormat(std::string_view name) {
  std::vector<std::string> known;
  for (const Format& format : AllFormats()) {
    if (format.name == name) return format;
    known.push_back(format.name);
  }
  throw UserError("Unknown format '{}'. The known ones are: {}.{}", name, fmt::join(known, ", "),
                  DidYouMean(name, known));
}

}  // namespace moulin
