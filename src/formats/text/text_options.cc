#include "formats/text/text_options.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/text/transcoder.h"

namespace moulin {

TextOptions::TextOptions(const std::string& format)
    : charset({
          .key = format + ".charset",
          .default_text = "UTF-8",
          .description = "The encoding of files that are read, such as 'windows-1252' or 'UTF-16'.",
      }),
      date_order({
          .key = format + ".date-order",
          .default_text = "ymd",
          .description = "Also read dates such as 02/03/2026, with the day or the month first.",
          .choices = {"ymd", "dmy", "mdy"},
      }) {}

TextSpelling TextOptions::Spelling(const OptionMap& options) const {
  using enum TextSpelling::DateOrder;
  const std::string order = date_order.Get(options);
  return {.date_order = order == "dmy"   ? kDayFirst
                        : order == "mdy" ? kMonthFirst
                                         : kYearFirst,
          .date_order_option = date_order.key};
}

TextFileTraits TextOptions::Traits(const OptionMap& options) const {
  TextFileTraits traits{.charset = charset.Get(options), .charset_option = charset.key};
  if (EqualsIgnoreCase(traits.charset, "UTF-8")) {
    traits.charset.clear();
  } else if (!Transcoder::Knows(traits.charset)) {
    throw UserError("Option '{}' is '{}', which is no known encoding.", charset.key,
                    traits.charset);
  }
  return traits;
}

void RefuseOutside(std::string_view use, const OptionSpecs& specs, const OptionMap& options) {
  for (const OptionSpec* spec : specs) {
    const auto given = options.find(spec->key);
    if (given == options.end() || EqualsIgnoreCase(given->second, *spec->default_text)) continue;
    throw UserError("Option '{}' is only for {}.", spec->key, use);
  }
}

}  // namespace moulin
