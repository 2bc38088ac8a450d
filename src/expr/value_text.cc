#include "expr/value_text.h"

#include "base/text.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/floating_text.h"
#include "expr/characters.h"
#include "expr/lists.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

template <typename T, typename Append>
Column EachAsText(const Column& column, Append append) {
  return GenerateText(column.size(), column.validity(),
                      [&](std::string& out, int row) { append(out, column.At<T>(row)); });
}

void AppendMonths(std::string& out, int64_t months) {
  const int64_t count = std::abs(months);
  fmt::format_to(std::back_inserter(out), "{}{}-{:02}", months < 0 ? '-' : '+', count / 12,
                 count % 12);
}

void AppendMillis(std::string& out, int64_t millis) {
  out += millis < 0 ? '-' : '+';
  out += std::to_string(std::abs(millis / kMillisPerDay)) + ' ';
  AppendTime(out, std::abs(millis % kMillisPerDay), 3);
}

std::string_view TextOrNull(const Column& texts, int row) {
  return texts.IsNull(row) ? "NULL" : texts.BytesAt(row);
}

Column RowsAsText(const Column& column, const Type& type, BytesStyle style, TimeZone& zone) {
  std::vector<Column> fields;
  for (int i = 0; i < std::ssize(type.fields()); ++i) {
    fields.push_back(ValuesAsText(column.Field(i), type.fields()[i].type, style, zone));
  }
  return GenerateText(column.size(), column.validity(), [&](std::string& out, int row) {
    out += '(';
    for (const Column& field : fields) {
      out.append(&field == fields.data() ? "" : ", ").append(TextOrNull(field, row));
    }
    out += ')';
  });
}

Column ListsAsText(const Column& column, const Type& type, BytesStyle style, TimeZone& zone) {
  const Column lists = CompactLists(column);
  const bool is_array = type.Is(TypeId::kArray);
  const Column& items = lists.items();
  const Column first = ValuesAsText(is_array ? items : items.Field(0), type.key(), style, zone);
  const Column second =
      is_array ? Column() : ValuesAsText(items.Field(1), type.value(), style, zone);
  return GenerateText(lists.size(), lists.validity(), [&](std::string& out, int row) {
    out += is_array ? '[' : '{';
    for (const int item : ItemsOf(lists, row)) {
      out.append(item == lists.offsets()[row] ? "" : ", ").append(TextOrNull(first, item));
      if (!is_array) out.append("=").append(TextOrNull(second, item));
    }
    out += is_array ? ']' : '}';
  });
}

}  // namespace

Column ValuesAsText(const Column& column, const Type& type, BytesStyle style, TimeZone& zone) {
  const int precision = type.precision();
  switch (type.id()) {
    case TypeId::kNull:
      return Column::Nulls(Type::String(), column.size());
    case TypeId::kBoolean:
      return EachAsText<bool>(column,
                              [](auto& out, bool value) { out = value ? "TRUE" : "FALSE"; });
    case TypeId::kTinyInt:
    case TypeId::kSmallInt:
    case TypeId::kInt:
    case TypeId::kBigInt:
      return GenerateText(column.size(), column.validity(), [&](std::string& out, int row) {
        const fmt::format_int digits(column.IntegerAt(row));
        out.append(digits.data(), digits.size());
      });
    case TypeId::kFloat:
      return EachAsText<float>(column, [](auto& out, float value) { AppendFloating(out, value); });
    case TypeId::kDouble:
      return EachAsText<double>(column,
                                [](auto& out, double value) { AppendFloating(out, value); });
    case TypeId::kDecimal:
      return EachAsText<Int128>(
          column, [&](auto& out, Int128 value) { AppendDecimal(out, value, type.scale()); });
    case TypeId::kBinary:
    case TypeId::kVarbinary:
      if (style == BytesStyle::kDecoded)
        return EachAsText<std::string_view>(column, AppendWellFormed);
      return EachAsText<std::string_view>(
          column, [](auto& out, std::string_view bytes) { out = "x'" + ToHex(bytes) + "'"; });
    case TypeId::kDate:
      return EachAsText<int32_t>(column, AppendDate);
    case TypeId::kTime:
      return EachAsText<int32_t>(
          column, [&](auto& out, int32_t millis) { AppendTime(out, millis, precision); });
    case TypeId::kTimestamp:
    case TypeId::kTimestampLtz:
      return EachAsText<int64_t>(column, [&](auto& out, int64_t ticks) {
        const bool is_local = type.Is(TypeId::kTimestamp);
        AppendTimestamp(out, is_local ? ticks : zone.ToLocal(ticks, precision), precision);
      });
    case TypeId::kIntervalMonths:
      return EachAsText<int32_t>(column, AppendMonths);
    case TypeId::kIntervalMillis:
      return EachAsText<int64_t>(column, AppendMillis);
    case TypeId::kArray:
    case TypeId::kMap:
    case TypeId::kMultiset:
      return ListsAsText(column, type, style, zone);
    case TypeId::kRow:
      return RowsAsText(column, type, style, zone);
    default:
      return column;
  }
}

Column DisplayText(const Column& column, const Type& type, const EvalContext& context) {
  TimeZone zone = TimeZone::Get(context.time_zone);
  return ValuesAsText(column, type, BytesStyle::kLiteral, zone);
}

}  // namespace moulin
