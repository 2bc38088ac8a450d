#pragma once

#include <memory>

#include "formats/text/text_file.h"

namespace moulin {

// As TextInput, but a file's objects may also be pretty-printed, or be the elements of an array.
// Its start tells which.
std::shared_ptr<const InputFormat> JsonInput(const MakeDecoder& make_decoder,
                                             TextFileTraits traits);

}  // namespace moulin
