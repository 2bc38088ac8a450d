#include "formats/csv/csv_splitter.h"

#include <cstdint>

namespace moulin {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool Holds(std::string_view text, std::optional<char> mark) {
  return mark && text.find(*mark) != kNowhere;
}

}  // namespace

CsvSplitter::CsvSplitter(CsvDialect dialect) : dialect_(std::move(dialect)) {
  for (const char mark : {'\n', dialect_.delimiter[0], dialect_.escape.value_or('\n')}) {
    is_special_[static_cast<uint8_t>(mark)] = true;
  }
}

bool CsvSplitter::IsComment(std::string_view record) const {
  if (!dialect_.allows_comments) return false;
  const size_t first = record.find_first_not_of(' ');
  return first != kNowhere && record[first] == '#';
}

size_t CsvSplitter::FindClosingQuote(std::string_view text, size_t position) const {
  for (; position < text.size(); ++position) {
    if (text[position] == dialect_.escape) {
      ++position;
    } else if (text[position] == dialect_.quote) {
      if (position + 1 == text.size() || text[position + 1] != dialect_.quote) break;
      ++position;
    }
  }
  return position;
}

size_t CsvSplitter::FindFieldEnd(std::string_view text, size_t position,
                                 bool stops_at_line_feed) const {
  for (; position < text.size(); ++position) {
    const char c = text[position];
    if (!is_special_[static_cast<uint8_t>(c)]) continue;
    if (c == dialect_.escape) {
      ++position;
    } else if (c == '\n') {
      if (stops_at_line_feed) break;
    } else if (dialect_.delimiter.size() == 1 ||
               text.substr(position).starts_with(dialect_.delimiter)) {
      break;
    }
  }
  return position;
}

size_t CsvSplitter::FindRecordEnd(std::string_view text) const {
  const size_t line_end = text.find('\n');
  if (line_end == kNowhere) return kNowhere;
  const std::string_view line = text.substr(0, line_end);
  if (IsComment(line) || !(Holds(line, dialect_.quote) || Holds(line, dialect_.escape))) {
    return line_end;
  }
  for (size_t position = 0; position < text.size(); position += dialect_.delimiter.size()) {
    if (text[position] == dialect_.quote) position = FindClosingQuote(text, position + 1) + 1;
    position = FindFieldEnd(text, position, /*stops_at_line_feed=*/true);
    if (position >= text.size() || text[position] == '\n') return position;
  }
  return kNowhere;
}

size_t CsvSplitter::Frame(std::string_view text, size_t limit,
                          std::vector<std::string_view>& records) const {
  std::string_view rest = text;
  for (; limit > 0; --limit) {
    const size_t end = FindRecordEnd(rest);
    if (end >= rest.size()) break;
    records.push_back(rest.substr(0, end > 0 && rest[end - 1] == '\r' ? end - 1 : end));
    rest.remove_prefix(end + 1);
  }
  return text.size() - rest.size();
}

std::optional<BadRecord> CsvSplitter::Split(std::string_view record, std::vector<Cell>& cells) {
  cells.clear();
  unescaped_.clear();
  // The cells point into it, so it must not move.
  unescaped_.reserve(record.size());
  for (size_t begin = 0;;) {
    const char* where = record.data() + begin;
    const bool is_quoted = begin < record.size() && *where == dialect_.quote;
    const size_t closing = is_quoted ? FindClosingQuote(record, begin + 1) : begin;
    if (is_quoted && closing >= record.size()) return BadRecord{where, "The quote is not closed."};
    const size_t end = FindFieldEnd(record, closing, /*stops_at_line_feed=*/false);
    if (end > record.size()) return BadRecord{record.end(), "The record ends inside an escape."};
    if (is_quoted && record.find_first_not_of(" \t", closing + 1) < end) {
      return BadRecord{&record[closing + 1],
                       "Text follows the closing quote. Write a quote inside a field twice."};
    }
    const std::string_view text = is_quoted ? record.substr(begin + 1, closing - begin - 1)
                                            : record.substr(begin, end - begin);
    const bool is_plain =
        !Holds(text, dialect_.escape) && !(is_quoted && Holds(text, dialect_.quote));
    cells.push_back({where, is_plain ? text : Unescape(text, is_quoted)});
    if (end == record.size()) return std::nullopt;
    begin = end + dialect_.delimiter.size();
  }
}

std::string_view CsvSplitter::Unescape(std::string_view text, bool is_quoted) {
  const size_t begin = unescaped_.size();
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == dialect_.escape) {
      c = text[++i];
      const size_t control = std::string_view("nrt0").find(c);
      if (control != kNowhere) c = "\n\r\t"[control];
    } else if (is_quoted && c == dialect_.quote) {
      ++i;
    }
    unescaped_ += c;
  }
  return std::string_view(unescaped_).substr(begin);
}

}  // namespace moulin
