#include "formats/format.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/cdc/cdc_formats.h"
#include "formats/csv/csv_format.h"
#include "formats/json/json_format.h"
#include "formats/raw/raw_format.h"

namespace moulin {

const std::vector<Format>& AllFormats() {
  static const std::vector<Format> kFormats = {
      CanalJsonFormat(), CsvFormat(),         DebeziumJsonFormat(),
      JsonFormat(),      MaxwellJsonFormat(), RawFormat(),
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
