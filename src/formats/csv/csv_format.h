#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/format.h"
#include "formats/record_codec.h"
#include "formats/text/scalar_parser.h"

namespace moulin {

struct CsvDialect {
  std::string delimiter;  // one character, perhaps of several bytes
  std::optional<char> quote;
  std::optional<char> escape;
  std::string element_delimiter;
  std::optional<std::string> null_literal;
  bool allows_comments = false;
  bool ignores_errors = false;
  bool scientific_decimals = false;
  TextSpelling spelling;
  int64_t skipped_lines = 0;
  bool finds_header = false;
  // Of the file that is being read. Files that were joined have it again further down.
  std::optional<std::string> header;
  // A message may end with a line end, which is not a part of its last field.
  bool is_of_messages = false;
};

std::unique_ptr<RecordDecoder> MakeCsvDecoder(const Schema& stored, const Schema& wanted,
                                              const CsvDialect& dialect);
std::unique_ptr<RecordEncoder> MakeCsvEncoder(const Schema& schema, const CsvDialect& dialect);

Format CsvFormat();

}  // namespace moulin
