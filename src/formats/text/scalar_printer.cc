#include "formats/text/scalar_printer.h"

#include <fmt/format.h>

#include <iterator>

#include "base/base64.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/floating_text.h"

namespace moulin {
namespace {

void AppendScientific(std::string& out, Int128 unscaled, int scale) {
  if (unscaled == 0) return out.push_back('0');
  for (; unscaled % 10 == 0; unscaled /= 10) --scale;
  int digits = 1;
  while (!FitsPrecision(unscaled, digits)) ++digits;
  const int exponent = digits - 1 - scale;
  if (scale >= 0 && exponent >= -6) return AppendDecimal(out, unscaled, scale);
  AppendDecimal(out, unscaled, digits - 1);
  fmt::format_to(std::back_inserter(out), "E{:+}", exponent);
}

void TrimFraction(std::string& out, int precision) {
  if (precision == 0) return;
  while (out.back() == '0') out.pop_back();
  if (out.back() == '.') out.pop_back();
}

}  // namespace

void AppendScalar(std::string& out, const Type& type, const Column& column, int row,
                  const TextStyle& style) {
  switch (type.id()) {
    case TypeId::kBoolean:
      out += column.At<bool>(row) ? "true" : "false";
      return;
    case TypeId::kFloat:
      return AppendFloating(out, column.At<float>(row));
    case TypeId::kDouble:
      return AppendFloating(out, column.At<double>(row));
    case TypeId::kDecimal:
      if (!style.scientific_decimals)
        return AppendDecimal(out, column.At<Int128>(row), type.scale());
      return AppendScientific(out, column.At<Int128>(row), type.scale());
    case TypeId::kChar:
    case TypeId::kVarchar:
      out += column.BytesAt(row);
      return;
    case TypeId::kBinary:
    case TypeId::kVarbinary:
      return AppendBase64(out, column.BytesAt(row));
    case TypeId::kDate:
      return AppendDate(out, column.At<int32_t>(row));
    case TypeId::kTime:
      AppendTime(out, column.At<int32_t>(row), type.precision());
      return TrimFraction(out, type.precision());
    case TypeId::kTimestamp:
    case TypeId::kTimestampLtz:
      AppendTimestamp(out, column.At<int64_t>(row), type.precision(), style.date_time_separator);
      TrimFraction(out, type.precision());
      if (type.Is(TypeId::kTimestampLtz)) out += 'Z';
      return;
    default: {
      const fmt::format_int digits(column.IntegerAt(row));
      out.append(digits.data(), digits.size());
    }
  }
}

}  // namespace moulin
