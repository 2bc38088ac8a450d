#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "formats/csv/csv_format.h"

namespace moulin {

// What stands before a CSV file's records.
struct CsvHead {
  size_t skipped_bytes = 0;
  // The line that names the columns, if there is one.
  std::optional<std::string> header;
  // The columns in that line's order, with a STRING for each field that is none of them.
  Schema fields;
  // Whether it has a space after a delimiter.
  bool is_spaced = false;
  std::optional<BadRecord> bad;
};

// `text` is the start of a file.
CsvHead FindCsvHead(std::string_view text, const Schema& stored, const CsvDialect& dialect);

// Says what about a header the user may not expect, unless `has_noticed`, which it then sets.
void NoticeCsvHeader(const CsvHead& head, const Schema& stored, std::atomic<bool>& has_noticed);

}  // namespace moulin
