#include "connectors/print/print.h"

#include <fmt/format.h>

#include "base/log.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/floating_text.h"

namespace moulin {
namespace {

const Option<std::string> kIdentifier({.key = "print-identifier",
                                       .description = "Leads every line."});
const Option<bool> kStandardError({.key = "standard-error",
                                   .default_text = "false",
                                   .description = "Prints on standard error."});

// Java leaves off zeros at the end: three digits at a time and then, unless told not to, seconds.
void TrimTime(std::string& out, bool keep_seconds) {
  while (out.ends_with("000") && out.size() - out.rfind('.') > 3) out.resize(out.size() - 3);
  if (out.ends_with('.')) out.pop_back();
  if (!keep_seconds && out.ends_with(":00")) out.resize(out.size() - 3);
}

void AppendText(std::string& out, const Column& column, const Type& type, int row);

void AppendItems(std::string& out, const Column& column, const Type& type, int row) {
  const bool is_array = type.Is(TypeId::kArray);
  out += is_array ? '[' : '{';
  for (int item = column.offsets()[row]; item < column.offsets()[row + 1]; ++item) {
    if (item > column.offsets()[row]) out += ", ";
    AppendText(out, is_array ? column.items() : column.items().children()[0], type.element(), item);
    if (!is_array) AppendText(out += '=', column.items().children()[1], type.value(), item);
  }
  out += is_array ? ']' : '}';
}

void AppendRow(std::string& out, RowKind kind, const std::vector<Column>& columns,
               const Schema& schema, int row) {
  out.append(ShortName(kind)).append("[");
  for (size_t i = 0; i < columns.size(); ++i)
    AppendText(out += i > 0 ? ", " : "", columns[i], schema[i].type, row);
  out += ']';
}

// As Flink's print connector, which shows Java's own objects.
void AppendText(std::string& out, const Column& column, const Type& type, int row) {
  if (column.IsNull(row)) {
    out += "null";
  } else if (type.Is(TypeId::kRow)) {
    AppendRow(out, RowKind::kInsert, column.children(), type.fields(), row);
  } else if (type.IsNested()) {
    AppendItems(out, column, type, row);
  } else if (type.IsString()) {
    out += column.BytesAt(row);
  } else if (type.IsBinary()) {
    out += '[';
    for (const int8_t byte : column.BytesAt(row))
      out += fmt::format("{}{}", out.back() == '[' ? "" : ", ", byte);
    out += ']';
  } else if (type.IsTimestamp()) {
    const int digits = type.precision() <= 3 ? 3 : type.precision() <= 6 ? 6 : 9;
    AppendTimestamp(out, column.At<int64_t>(row), digits, 'T');
    TrimTime(out, type.Is(TypeId::kTimestampLtz));
    if (type.Is(TypeId::kTimestampLtz)) out += 'Z';
  } else if (type.Is(TypeId::kTime)) {
    AppendTime(out, column.At<int32_t>(row), 3);
    TrimTime(out, false);
  } else if (type.Is(TypeId::kDate)) {
    AppendDate(out, column.At<int32_t>(row));
  } else if (type.Is(TypeId::kDecimal)) {
    AppendDecimal(out, column.At<Int128>(row), type.scale());
  } else if (type.Is(TypeId::kFloat)) {
    AppendFloating(out, column.At<float>(row));
  } else if (type.Is(TypeId::kDouble)) {
    AppendFloating(out, column.At<double>(row));
  } else if (type.Is(TypeId::kBoolean)) {
    out += column.At<bool>(row) ? "true" : "false";
  } else {
    fmt::format_to(std::back_inserter(out), "{}", column.IntegerAt(row));
  }
}

class PrintWriter final : public SinkWriter {
 public:
  PrintWriter(Schema schema, const OptionMap& options, const SubtaskContext& context)
      : schema_(std::move(schema)),
        environment_(context.environment),
        to_standard_error_(kStandardError.Get(options)),
        prefix_(kIdentifier.Find(options).value_or("")) {
    if (context.parallelism > 1)
      prefix_ += fmt::format("{}{}", prefix_.empty() ? "" : ":", context.subtask + 1);
    if (!prefix_.empty()) prefix_ += "> ";
  }

  void Write(const Batch& batch) override {
    std::string lines;
    for (int row = 0; row < batch.rows; ++row) {
      AppendRow(lines += prefix_, batch.KindAt(row), batch.columns, schema_, row);
      lines += '\n';
    }
    if (to_standard_error_) return Notice(std::string_view(lines).substr(0, lines.size() - 1));
    environment_.print(lines);
  }

 private:
  Schema schema_;
  const Environment& environment_;
  bool to_standard_error_;
  std::string prefix_;
};

class PrintSink final : public Sink {
 public:
  explicit PrintSink(TableDefinition table) : table_(std::move(table)) {}

  Changelog accepted_changelog() const override { return Changelog::kRetract; }
  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& context) const override {
    return std::make_unique<PrintWriter>(table_.WrittenSchema(), table_.options, context);
  }

 private:
  TableDefinition table_;
};

}  // namespace

Connector PrintConnector() {
  return {
      .name = "print",
      .description =
          "Prints every change at once, as `+I[1, text]`. After a crash, some are printed again.",
      .options = [](const OptionMap&) { return OptionSpecs{&kIdentifier, &kStandardError}; },
      .make_sink = [](const TableUse& use,
                      const WriteRequest&) { return std::make_shared<PrintSink>(use.table); },
  };
}

}  // namespace moulin
