#pragma once

#include <string>

#include "base/options.h"
#include "formats/text/scalar_parser.h"
#include "formats/text/text_file.h"

namespace moulin {

// The options that settle what a text file leaves open, under one format's name.
struct TextOptions {
  explicit TextOptions(const std::string& format);

  TextSpelling Spelling(const OptionMap& options) const;
  TextFileTraits Traits(const OptionMap& options) const;

  Option<std::string> charset;
  Option<std::string> date_order;
};

// Refuses any of these that differs from its default. `use` completes "… is only for".
void RefuseOutside(std::string_view use, const OptionSpecs& specs, const OptionMap& options);

}  // namespace moulin
