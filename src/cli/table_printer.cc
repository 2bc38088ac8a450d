// A table for people. A result that ends is shown as it finally stands; one that doesn't is shown
// change by change.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/result_printer.h"

namespace moulin {
namespace {

using Row = std::vector<std::string>;

// So that a value can neither break its line nor steer the terminal.
std::string Printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const bool is_control = static_cast<uint8_t>(c) < ' ' || c == '\x7F';
    shown += c == '\n'    ? "\\n"
             : c == '\t'  ? "\\t"
             : is_control ? fmt::format("\\x{:02x}", c)
                          : std::string(1, c);
  }
  return shown;
}

class TextPrinter final : public ResultPrinter {
 public:
  explicit TextPrinter(const Environment& environment) : environment_(environment) {}
  void Rows(const Batch& batch) override { environment_.print(batch.columns[0].BytesAt(0)); }

 private:
  const Environment& environment_;
};

class TablePrinter final : public ResultPrinter {
 public:
  TablePrinter(ResultHeader header, const Environment& environment)
      : header_(std::move(header)),
        environment_(environment),
        shows_kinds_(header_.retracts && !header_.bounded) {
    if (shows_kinds_) titles_.emplace_back("op");
    for (const Field& field : header_.schema) titles_.push_back(Printable(field.name));
  }

  void Rows(const Batch& batch) override {
    const std::vector<Column> texts = DisplayColumns(batch, header_, environment_);
    const bool applies_changes = header_.retracts && header_.bounded;
    for (int index = 0; index < batch.rows; ++index) {
      Row row;
      if (shows_kinds_) row.emplace_back(ShortName(batch.KindAt(index)));
      for (const Column& text : texts)
        row.push_back(text.IsNull(index) ? "<NULL>" : Printable(text.BytesAt(index)));
      if (!applies_changes) {
        waiting_.push_back(std::move(row));
      } else if ((standing_[row] += IsRetraction(batch.KindAt(index)) ? -1 : 1) == 0) {
        standing_.erase(row);
      }
    }
    constexpr size_t kRowsToMeasure = 1000;
    if (!header_.bounded || waiting_.size() >= kRowsToMeasure) PrintWaiting();
  }

  void End(bool complete) override {
    for (const auto& [row, copies] : standing_) {
      if (complete) waiting_.insert(waiting_.end(), std::max<int64_t>(copies, 0), row);
    }
    if (!complete && printed_ == 0) return;
    PrintWaiting();
    environment_.print(fmt::format("{}{} row{}\n", printed_ > 0 ? Rule() : "", printed_,
                                   printed_ == 1 ? "" : "s"));
  }

 private:
  // The first rows settle the widths. A later value that is wider is shown whole.
  void PrintWaiting() {
    std::string text;
    if (widths_.empty()) {
      for (size_t column = 0; column < titles_.size(); ++column) {
        widths_.push_back(CountCodePoints(titles_[column]));
        for (const Row& row : waiting_)
          widths_.back() = std::max(widths_.back(), CountCodePoints(row[column]));
      }
      text = Rule() + Line(titles_) + Rule();
    }
    for (const Row& row : waiting_) text += Line(row);
    printed_ += std::exchange(waiting_, {}).size();
    environment_.print(text);
  }

  std::string Rule() const {
    std::string rule;
    for (const size_t width : widths_) rule.append("+").append(width + 2, '-');
    return rule + "+\n";
  }

  std::string Line(const Row& row) const {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(
          widths_[column] - std::min(widths_[column], CountCodePoints(row[column])), ' ');
      const size_t field = column - (shows_kinds_ ? 1 : 0);
      const bool is_number =
          field < header_.schema.size() && header_.schema[field].type.IsNumeric();
      line += fmt::format("| {} ", is_number ? padding + row[column] : row[column] + padding);
    }
    return line + "|\n";
  }

  ResultHeader header_;
  const Environment& environment_;
  bool shows_kinds_;
  Row titles_;
  std::vector<size_t> widths_;
  std::vector<Row> waiting_;
  std::map<Row, int64_t> standing_;
  size_t printed_ = 0;
};

}  // namespace

std::unique_ptr<ResultPrinter> MakeTablePrinter(const ResultHeader& header,
                                                const Environment& environment) {
  if (header.is_text) return std::make_unique<TextPrinter>(environment);
  return std::make_unique<TablePrinter>(header, environment);
}

}  // namespace moulin
