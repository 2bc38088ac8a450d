#pragma once

#include <string>

#include "formats/format.h"
#include "formats/json/json_encoder.h"

namespace moulin {

// The options that every format based on JSON has, under its own name.
struct JsonOptions {
  explicit JsonOptions(const std::string& format);
  OptionSpecs Specs() const;
  JsonWriteSettings WriteSettings(const OptionMap& options) const;

  Option<bool> ignore_parse_errors;
  Option<std::string> timestamp_standard;
  Option<std::string> null_key_mode;
  Option<std::string> null_key_literal;
  Option<bool> plain_decimals;
  Option<bool> ignore_null_fields;
};

Format JsonFormat();

}  // namespace moulin
