#include "formats/record_codec.h"

namespace moulin {

size_t RecordDecoder::Frame(std::string_view text, size_t limit,
                            std::vector<std::string_view>& records) const {
  size_t begin = 0;
  for (; limit > 0; --limit) {
    const size_t end = text.find('\n', begin);
    if (end == std::string_view::npos) break;
    const bool has_return = end > begin && text[end - 1] == '\r';
    records.emplace_back(text.data() + begin, end - begin - (has_return ? 1 : 0));
    begin = end + 1;
  }
  return begin;
}

}  // namespace moulin
