#pragma once

#include <string>
#include <string_view>

#include "data/buffer.h"

namespace moulin {

void AppendBase64(std::string& out, std::string_view bytes);
// Padding is optional. If `text` is not Base64, it adds nothing and returns false.
bool DecodeBase64(std::string_view text, BufferBuilder& out);

}  // namespace moulin
