#include "formats/csv/csv_header.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "formats/csv/csv_splitter.h"
#include "formats/text/bad_text.h"

namespace moulin {
namespace {

using Cells = std::vector<CsvSplitter::Cell>;

constexpr int kMaxTitleLines = 20;

// "Unit Price" names the column unit_price.
std::string Folded(std::string_view name) {
  std::string folded = ToLower(Trim(name));
  std::ranges::replace_if(folded, [](char c) { return c == ' ' || c == '-'; }, '_');
  return folded;
}

// For each cell, the column that it names, or null.
std::vector<const Field*> MatchColumns(const Cells& cells, const Schema& stored) {
  std::vector<const Field*> named(cells.size());
  std::vector<bool> is_taken(stored.size());
  for (const bool exactly : {true, false}) {
    std::vector<std::string> names;
    for (const Field& column : stored) names.push_back(exactly ? column.name : Folded(column.name));
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const std::string name = exactly ? std::string(cells[cell].text) : Folded(cells[cell].text);
      for (size_t i = 0; i < stored.size() && named[cell] == nullptr; ++i) {
        if (is_taken[i] || names[i] != name) continue;
        is_taken[i] = true;
        named[cell] = &stored[i];
      }
    }
  }
  return named;
}

bool MayBeTitle(const Cells& cells, size_t width) {
  const auto filled = std::ranges::count_if(cells, [](auto& cell) { return !cell.text.empty(); });
  return width > 1 && (filled <= 1 || cells.size() < width);
}

void TakeHeader(const Cells& cells, const std::vector<const Field*>& named, const Schema& stored,
                CsvHead& head) {
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const std::string name(cells[cell].text);
    head.fields.push_back(named[cell] != nullptr ? *named[cell] : Field{name, Type::String()});
    const auto is_same = [&](const Field& column) { return Folded(column.name) == Folded(name); };
    if (named[cell] == nullptr && std::ranges::any_of(stored, is_same)) {
      head.bad = {cells[cell].where, fmt::format("The header names {} twice.", Excerpt(name))};
    }
  }
}

BadRecord PartialHeader(std::string_view line, int64_t lines_so_far,
                        const std::vector<const Field*>& named, const Schema& stored) {
  const auto lacked = std::ranges::find_if(
      stored, [&](const Field& column) { return std::ranges::count(named, &column) == 0; });
  return {line.data(),
          fmt::format("The line looks like a header, but lacks the column '{}'. To take the fields "
                      "in order, set 'csv.skip-lines' to {}. If it is a row, set 'csv.header' to "
                      "'none'.",
                      lacked->name, lines_so_far)};
}

}  // namespace

CsvHead FindCsvHead(std::string_view text, const Schema& stored, const CsvDialect& dialect) {
  CsvHead head;
  for (int64_t line = 0; line < dialect.skipped_lines; ++line) {
    const size_t end = text.find('\n', head.skipped_bytes);
    if (end == std::string_view::npos) {
      if (!text.empty()) head.bad = {text.data(), "The file lacks the lines of 'csv.skip-lines'."};
      return head;
    }
    head.skipped_bytes = end + 1;
  }
  CsvSplitter splitter(dialect);
  Cells cells;
  const char* title = nullptr;
  size_t offset = head.skipped_bytes;
  for (int titles = 0; dialect.finds_header && titles < kMaxTitleLines;) {
    std::vector<std::string_view> records;
    offset += splitter.Frame(text.substr(offset), 1, records);
    if (records.empty()) break;
    const std::string_view line = records[0];
    if (splitter.IsComment(line) || (stored.size() > 1 && Trim(line).empty())) continue;
    // The decoder says what is wrong with these.
    if (line.find('\r') != std::string_view::npos || splitter.Split(line, cells)) break;
    if (cells.size() > 1 && cells.back().text.empty()) cells.pop_back();
    const std::vector<const Field*> named = MatchColumns(cells, stored);
    const size_t matches = named.size() - std::ranges::count(named, nullptr);
    const auto lines_before = [&] { return std::count(text.data(), line.data(), '\n'); };
    if (matches == stored.size() && title != nullptr) {
      head.bad = {title, fmt::format("The line stands above the header. If it is a title, set "
                                     "'csv.skip-lines' to {}.",
                                     lines_before())};
    } else if (matches == stored.size()) {
      head.skipped_bytes = offset;
      head.header = line;
      head.is_spaced = cells.size() > 1 && cells[1].text.starts_with(' ');
      TakeHeader(cells, named, stored, head);
    } else if (matches > 1 && 2 * matches >= stored.size() && !dialect.ignores_errors) {
      head.bad = PartialHeader(line, lines_before() + 1, named, stored);
    } else if (MayBeTitle(cells, stored.size())) {
      if (titles++ == 0) title = line.data();
      continue;
    }
    break;
  }
  return head;
}

void NoticeCsvHeader(const CsvHead& head, const Schema& stored, std::atomic<bool>& has_noticed) {
  std::vector<std::string> unread;
  for (const Field& field : head.fields) {
    if (!FindField(stored, field.name)) unread.push_back(Excerpt(field.name));
  }
  // Only then could the line also be a row.
  const bool is_all_text = std::ranges::all_of(stored, &Type::IsString, &Field::type);
  std::vector<std::string> remarks;
  if (!unread.empty()) {
    remarks.push_back(
        fmt::format("A CSV header has fields that the table does not read from its files: {}.",
                    fmt::join(unread, ", ")));
  } else if (is_all_text) {
    remarks.push_back(fmt::format(
        "The line {} is taken for a header. If it is a row, set 'csv.header' to 'none'.",
        Excerpt(*head.header)));
  }
  if (head.is_spaced)
    remarks.emplace_back(
        "A CSV file has spaces after its delimiters. Strings keep them, unless you TRIM.");
  if (!remarks.empty() && !has_noticed.exchange(true))
    Notice(fmt::format("{}", fmt::join(remarks, " ")));
}

}  // namespace moulin
