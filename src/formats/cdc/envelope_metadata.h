#pragma once

#include <memory>
#include <string_view>

#include "base/options.h"
#include "formats/record_codec.h"

namespace moulin {

// The keys and types of what a format's events say beside their rows, or of all formats' if
// `format` is empty.
Schema EnvelopeMetadata(std::string_view format = {});

// Gives one column, with a row for each event. What an event lacks is NULL.
std::unique_ptr<RecordDecoder> MakeEnvelopeMetadataDecoder(std::string_view format,
                                                           std::string_view key,
                                                           const OptionMap& options);

}  // namespace moulin
