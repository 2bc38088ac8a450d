#include "runtime/rejected_records.h"

#include "base/log.h"

namespace moulin {

const Schema& RejectedRecords::Columns() {
  static const Schema kColumns = {{"table_name", Type::String().NotNull()},
                                  {"reason", Type::String().NotNull()},
                                  {"record_position", Type::String()},
                                  {"raw_key", Type::Bytes()},
                                  {"raw_value", Type::Bytes()},
                                  {"error_time", Type::TimestampLtz(3).NotNull()}};
  return kColumns;
}

RejectedRecords::RejectedRecords(std::string table, const Clock& clock)
    : table_(std::move(table)), clock_(clock), rows_(TypesOf(Columns())) {}

void RejectedRecords::Add(const Record& record) {
  size_t index = 0;
  const std::optional<std::string_view> texts[] = {table_, record.reason, record.position,
                                                   record.key, record.value};
  for (const std::optional<std::string_view>& text : texts) {
    ColumnBuilder& column = rows_.column(index++);
    text ? column.AppendBytes(*text) : column.AppendNull();
  }
  rows_.column(index).Append(clock_.NowMillis());
  rows_.EndRow();
  if (++count_ < next_notice_) return;
  next_notice_ *= 10;
  Notice(fmt::format("Table {}: left out {}{}{}. {}", table_,
                     count_ == 1 ? "a bad record" : fmt::format("{} bad records, the last", count_),
                     record.position ? " at " : "", record.position.value_or(""), record.reason));
}

std::optional<Batch> RejectedRecords::Take() {
  if (rows_.rows() == 0) return std::nullopt;
  return rows_.Finish();
}

}  // namespace moulin
