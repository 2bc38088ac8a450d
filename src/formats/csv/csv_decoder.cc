#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/csv/csv_format.h"
#include "formats/csv/csv_splitter.h"
#include "formats/text/bad_text.h"
#include "formats/text/scalar_parser.h"

namespace moulin {
namespace {

// Reads a wanted column, or a part of one.
struct CellReader {
  CellReader(std::string path, const Schema& stored, const Field& wanted,
             const TextSpelling& spelling)
      : name(std::move(path)), type(wanted.type), position(*FindField(stored, wanted.name)) {
    const Schema& stored_parts = stored[position].type.fields();
    part_count = stored_parts.size();
    if (!type.IsNested()) parser.emplace(name, type, spelling);
    for (const Field& part : type.fields()) {
      parts.emplace_back(type.Is(TypeId::kRow) ? name + "." + part.name : name, stored_parts, part,
                         spelling);
    }
  }

  std::string name;
  Type type;
  size_t position;
  size_t part_count = 0;
  std::optional<ScalarParser> parser;
  std::vector<CellReader> parts;
};

class CsvDecoder final : public RecordDecoder {
 public:
  CsvDecoder(const Schema& stored, const Schema& wanted, const CsvDialect& dialect)
      : dialect_(dialect), splitter_(dialect), width_(stored.size()), rows_(TypesOf(wanted)) {
    for (const Field& field : wanted)
      readers_.emplace_back(field.name, stored, field, dialect.spelling);
  }

  size_t Frame(std::string_view text, size_t limit,
               std::vector<std::string_view>& records) const override {
    return splitter_.Frame(text, limit, records);
  }

  std::optional<BadRecord> Decode(Records records) override {
    for (std::string_view record : records) {
      if (dialect_.is_of_messages && record.ends_with('\n'))
        record.remove_suffix(record.ends_with("\r\n") ? 2 : 1);
      if (IsBlank(record) || splitter_.IsComment(record) || record == dialect_.header) continue;
      std::optional<BadRecord> bad = ReadRecord(record);
      if (!bad && dialect_.is_of_messages) origins_.push_back(record.data());
      if (!bad) continue;
      rows_.Truncate(rows_.rows());
      if (!dialect_.ignores_errors) return bad;
    }
    return std::nullopt;
  }

  Batch Finish() override {
    origins_.clear();
    return rows_.Finish();
  }
  const std::vector<const char*>& origins() const override { return origins_; }

 private:
  // With one column, an empty line is a row.
  bool IsBlank(std::string_view record) const {
    if (width_ == 1) return record.empty() && dialect_.allows_comments;
    return record.find_first_not_of(' ') == std::string_view::npos &&
           (record.empty() || dialect_.delimiter != " ");
  }

  std::optional<BadRecord> ReadRecord(std::string_view record) {
    if (const char* invalid = FindInvalidUtf8(record)) {
      return BadRecord{invalid, std::string(kInvalidUtf8)};
    }
    if (std::optional<BadRecord> bad = splitter_.Split(record, cells_)) return bad;
    if (cells_.size() == width_ + 1 && cells_.back().text.empty()) cells_.pop_back();
    if (cells_.size() > width_) return BadRecord{cells_[width_].where, DescribeWidth(record)};
    if (cells_.size() < width_ && !dialect_.ignores_errors) {
      return BadRecord{record.end(), DescribeWidth(record)};
    }
    for (size_t i = 0; i < readers_.size(); ++i) {
      CellReader& reader = readers_[i];
      if (reader.position >= cells_.size()) {
        if (!AppendNull(reader, rows_.column(i))) return BadRecord{record.end(), complaint_};
      } else if (!ReadCell(reader, cells_[reader.position].text, rows_.column(i))) {
        return BadRecord{cells_[reader.position].where, complaint_};
      }
    }
    rows_.EndRow();
    // Sinks write such rows, but no header. Spreadsheets write both.
    if (dialect_.header && record.size() < cells_.size() && !std::exchange(has_noticed_, true)) {
      Notice("A CSV line of delimiters alone is read as a row of empty fields.");
    }
    return std::nullopt;
  }

  std::string DescribeWidth(std::string_view record) const {
    const std::string counts =
        fmt::format("Expected {} fields, but found {}.", width_, cells_.size());
    if (record.find('\r') != std::string_view::npos) {
      return counts + " If lines end with a carriage return alone, convert them to LF or CRLF.";
    }
    for (const std::string_view other : {";", "\t", "|", ","}) {
      if (other == dialect_.delimiter || width_ == 1 || SplitText(record, other[0]).size() < width_)
        continue;
      return fmt::format("{} Should 'csv.field-delimiter' be '{}'?", counts,
                         other == "\t" ? "\\t" : other);
    }
    return counts;
  }

  // These set `complaint_` when they return false.
  bool ReadCell(CellReader& reader, std::string_view text, ColumnBuilder& builder) {
    if (text == dialect_.null_literal) return AppendNull(reader, builder);
    if (!reader.parser) return ReadParts(reader, text, builder);
    const Type& type = reader.type;
    if (text.empty() && !type.IsString() && !type.IsBinary()) return AppendNull(reader, builder);
    if (reader.parser->Parse(text, builder)) return true;
    if (dialect_.ignores_errors) return AppendNull(reader, builder);
    complaint_ = reader.parser->Complaint(text);
    if (EqualsIgnoreCase(Trim(text), reader.name)) {
      complaint_ += " It looks like a header.";
    }
    return false;
  }

  bool AppendNull(const CellReader& reader, ColumnBuilder& builder) {
    if (reader.type.nullable()) {
      builder.AppendNull();
      return true;
    }
    complaint_ = fmt::format("'{}' has no value, but is declared NOT NULL.", reader.name);
    return false;
  }

  bool ReadParts(CellReader& reader, std::string_view text, ColumnBuilder& builder) {
    SplitParts(text);
    if (reader.type.Is(TypeId::kArray)) {
      for (const std::string_view part : parts_) {
        if (!ReadCell(reader.parts[0], part, builder.items())) return false;
      }
      builder.EndList();
      return true;
    }
    if (parts_.empty()) return AppendNull(reader, builder);
    if (parts_.size() != reader.part_count && !dialect_.ignores_errors) {
      complaint_ = fmt::format("Expected {} parts for '{}', but found {}.", reader.part_count,
                               reader.name, parts_.size());
      return false;
    }
    for (size_t i = 0; i < reader.parts.size(); ++i) {
      CellReader& part = reader.parts[i];
      const bool ok = part.position < parts_.size()
                          ? ReadCell(part, parts_[part.position], builder.field(i))
                          : AppendNull(part, builder.field(i));
      if (!ok) return false;
    }
    builder.EndStruct();
    return true;
  }

  void SplitParts(std::string_view text) {
    parts_.clear();
    for (bool has_more = !text.empty(); has_more;) {
      const size_t end = text.find(dialect_.element_delimiter);
      parts_.push_back(text.substr(0, end));
      has_more = end != std::string_view::npos;
      if (has_more) text.remove_prefix(end + dialect_.element_delimiter.size());
    }
  }

  CsvDialect dialect_;
  CsvSplitter splitter_;
  size_t width_;
  std::vector<CellReader> readers_;
  BatchBuilder rows_;
  std::vector<CsvSplitter::Cell> cells_;
  std::vector<std::string_view> parts_;
  std::vector<const char*> origins_;
  std::string complaint_;
  bool has_noticed_ = false;
};

}  // namespace

std::unique_ptr<RecordDecoder> MakeCsvDecoder(const Schema& stored, const Schema& wanted,
                                              const CsvDialect& dialect) {
  return std::make_unique<CsvDecoder>(stored, wanted, dialect);
}

}  // namespace moulin
