#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/csv_format.h"
#include "formats/record_codec.h"

namespace moulin {

// Cuts CSV text into records, and records into fields. A quote is special only at a field's start.
class CsvSplitter {
 public:
  struct Cell {
    const char* where;
    std::string_view text;  // without its quotes and escapes
  };

  explicit CsvSplitter(CsvDialect dialect);

  // As RecordDecoder::Frame.
  size_t Frame(std::string_view text, size_t limit, std::vector<std::string_view>& records) const;
  bool IsComment(std::string_view record) const;
  // The cells last until the next call.
  std::optional<BadRecord> Split(std::string_view record, std::vector<Cell>& cells);

 private:
  // These return `text.size()` or more if the text ends first.
  size_t FindClosingQuote(std::string_view text, size_t position) const;
  size_t FindFieldEnd(std::string_view text, size_t position, bool stops_at_line_feed) const;
  size_t FindRecordEnd(std::string_view text) const;

  std::string_view Unescape(std::string_view text, bool is_quoted);

  CsvDialect dialect_;
  std::array<bool, 256> is_special_{};
  std::string unescaped_;
};

}  // namespace moulin
