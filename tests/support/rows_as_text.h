#pragma once

#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "formats/json/json_decoder.h"
#include "formats/text/scalar_printer.h"

namespace moulin {

using Lines = std::vector<std::string>;

// From the likes of "id INT, name STRING".
inline Schema SchemaOf(std::string_view columns) {
  return Type::Parse(fmt::format("ROW<{}>", columns)).fields();
}

// A null is "~", a list "[a b]" and a struct "(a b)".
inline std::string TextOf(const Type& type, const Column& column, int row) {
  if (column.IsNull(row)) return "~";
  Lines parts;
  if (type.layout() == Layout::kList) {
    for (int item = column.offsets()[row]; item < column.offsets()[row + 1]; ++item) {
      parts.push_back(TextOf(type.item(), column.items(), item));
    }
    return fmt::format("[{}]", fmt::join(parts, " "));
  }
  if (type.layout() == Layout::kStruct) {
    for (const Field& field : type.fields()) {
      parts.push_back(TextOf(field.type, column.children()[parts.size()], row));
    }
    return fmt::format("({})", fmt::join(parts, " "));
  }
  std::string text;
  AppendScalar(text, type, column, row, {});
  return text;
}

// Each row as "a|b", after its kind unless it is an insert.
inline void AppendLines(Lines& lines, const Schema& schema, const Batch& batch) {
  for (int row = 0; row < batch.rows; ++row) {
    Lines cells;
    if (batch.KindAt(row) != RowKind::kInsert) cells.emplace_back(ShortName(batch.KindAt(row)));
    for (size_t i = 0; i < schema.size(); ++i) {
      MOULIN_CHECK(batch.columns[i].size() == batch.rows);
      cells.push_back(TextOf(schema[i].type, batch.columns[i], row));
    }
    lines.push_back(fmt::format("{}", fmt::join(cells, "|")));
  }
}

// `json` is an object, or an array of them.
inline Batch BatchFromJson(const Schema& schema, std::string_view json) {
  const std::string padded = std::string(json) + std::string(1 + kRecordPadding, '\n');
  const std::string_view record(padded.data(), json.size());
  JsonDecoder decoder(schema, {});
  if (const auto bad = decoder.Decode({&record, 1})) throw BugError("{}", bad->reason);
  return decoder.Finish();
}

}  // namespace moulin
