#include "expr/cast.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "data/decimal.h"
#include "data/floating_text.h"
#include "expr/characters.h"
#include "expr/decimal_math.h"
#include "expr/instant.h"
#include "expr/lists.h"
#include "expr/row_kernel.h"
#include "expr/type_rules.h"
#include "expr/value_text.h"

namespace moulin {
namespace {

bool IsExactNumber(const Type& type) { return type.IsNumeric() && !type.IsFloating(); }

bool DecimalHolds(const Type& decimal, const Type& exact_number) {
  const Type source = AsDecimal(exact_number);
  return decimal.scale() >= source.scale() &&
         decimal.precision() - decimal.scale() >= source.precision() - source.scale();
}

bool KeepsBits(const Type& from, const Type& to) {
  if (from.SameValues(to)) return true;
  if ((from.IsString() && to.Is(TypeId::kVarchar)) ||
      (from.IsBinary() && to.Is(TypeId::kVarbinary))) {
    return to.length() >= from.length();
  }
  if (from.id() != to.id() || to.precision() < from.precision()) return false;
  return (to.Is(TypeId::kDecimal) && to.scale() == from.scale()) || to.Is(TypeId::kTime) ||
         (to.IsTimestamp() && TicksPerSecond(to.precision()) == TicksPerSecond(from.precision()));
}

// Java's conversion: a fraction saturates, as an INT or a BIGINT, and then narrowing wraps.
template <typename To, typename From>
To ConvertNumber(From value) {
  if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<To>) {
    using Limit = std::conditional_t<(sizeof(To) > sizeof(int32_t)), int64_t, int32_t>;
    constexpr Limit kLowest = std::numeric_limits<Limit>::min();
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(kLowest)) return static_cast<To>(kLowest);
    if (value >= -static_cast<From>(kLowest)) return static_cast<To>(~kLowest);
    return static_cast<To>(static_cast<Limit>(value));
  } else {
    return static_cast<To>(value);
  }
}

Column ConvertNumbers(const Column& column, Layout layout) {
  if (column.layout() == layout) return column;
  return VisitNumber(column.layout(), [&]<typename From>(From) {
    return VisitNumber(layout, [&]<typename To>(To) {
      const From* values = column.values<From>();
      return Generate(column.size(), column.validity(),
                      [values](int row) { return ConvertNumber<To>(values[row]); });
    });
  });
}

[[noreturn]] void FailCast(std::string_view text, const Type& to) {
  throw DataError("Can't cast '{:.100}' to {}. TRY_CAST would give NULL instead.", text,
                  to.Nullable());
}

Column ToDecimals(const Column& column, const Type& from, const Type& to,
                  const CastOptions& options) {
  if (from.IsFloating()) {
    const Column doubles = ConvertNumbers(column, Layout::kDouble);
    return GenerateValid(column.size(), column.validity(), [&](int row) -> std::optional<Int128> {
      const auto value = doubles.At<double>(row);
      if (std::isfinite(value)) return DecimalFromDouble(value, to.precision(), to.scale());
      if (options.null_on_failure) return std::nullopt;
      FailCast(std::isnan(value) ? "NaN" : "Infinity", to);
    });
  }
  const Column wide = ConvertNumbers(column, Layout::kInt128);
  const auto* values = wide.values<Int128>();
  if (!DecimalHolds(to, from)) {
    return GenerateValid(column.size(), column.validity(), [&](int row) {
      return Rescale(values[row], from.scale(), to.precision(), to.scale());
    });
  }
  const Int128 factor = PowerOfTen(to.scale() - from.scale());
  if (factor == 1) return wide;
  return Generate(column.size(), column.validity(), [=](int row) { return values[row] * factor; });
}

Column FromDecimals(const Column& column, const Type& from, const Type& to) {
  const auto* values = column.values<Int128>();
  const Int128 unit = PowerOfTen(from.scale());
  const auto as_double = [&](int row) {
    // Flink divides the digits of a short decimal as doubles, even where that rounds twice.
    return from.precision() <= 18 ? static_cast<double>(static_cast<int64_t>(values[row])) /
                                        static_cast<double>(static_cast<int64_t>(unit))
                                  : DecimalToDouble({values[row], from.scale()});
  };
  const auto as_integer = [&](int row) { return static_cast<int64_t>(values[row] / unit); };
  return ConvertNumbers(to.IsFloating() ? GenerateValid(column.size(), column.validity(), as_double)
                                        : Generate(column.size(), column.validity(), as_integer),
                        to.layout());
}

Column CastNumbers(const Column& column, const Type& from, const Type& to,
                   const CastOptions& options) {
  if (from.Is(TypeId::kBoolean)) {
    const Column bytes = Generate(column.size(), column.validity(), [&](int row) {
      return static_cast<int8_t>(column.At<bool>(row));
    });
    return CastNumbers(bytes, Type(TypeId::kTinyInt), to, options);
  }
  if (to.Is(TypeId::kBoolean)) {
    const Column doubles = ConvertNumbers(column, Layout::kDouble);
    return Generate(column.size(), column.validity(),
                    [&](int row) { return doubles.At<double>(row) != 0; });
  }
  if (to.Is(TypeId::kDecimal)) return ToDecimals(column, from, to, options);
  if (from.Is(TypeId::kDecimal)) return FromDecimals(column, from, to);
  return ConvertNumbers(column, to.layout());
}

// A fraction is allowed, and dropped.
std::optional<int64_t> ParseInteger(std::string_view text, int width_bytes) {
  text = TrimControls(text);
  const size_t point = std::min(text.find('.'), text.size());
  const std::string_view whole = text.substr(0, point);
  if (point < text.size()) {
    if (!std::ranges::all_of(text.substr(point + 1), IsDigit)) return std::nullopt;
    if (whole.empty() || whole == "-" || whole == "+") return 0;
  }
  const std::optional<int64_t> value = ParseInt64(whole);
  const int spare_bits = 64 - 8 * width_bytes;
  return value && (*value << spare_bits) >> spare_bits == *value ? value : std::nullopt;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
    if (EqualsIgnoreCase(text, word)) return true;
  }
  for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
    if (EqualsIgnoreCase(text, word)) return false;
  }
  return std::nullopt;
}

Column ParseTexts(const Column& texts, const Type& to, const CastOptions& options) {
  const auto checked = [&](auto parse) {
    return [&, parse](int row) {
      const auto value = parse(texts.BytesAt(row));
      if (!value && !options.null_on_failure) FailCast(texts.BytesAt(row), to);
      return value;
    };
  };
  const auto parse_all = [&](auto parse) {
    return GenerateValid(texts.size(), texts.validity(), checked(parse));
  };
  if (to.Is(TypeId::kBoolean)) return parse_all(ParseBoolean);
  if (to.Is(TypeId::kFloat)) return parse_all(ParseFloating<float>);
  if (to.Is(TypeId::kDouble)) return parse_all(ParseFloating<double>);
  if (to.Is(TypeId::kDate)) return ConvertNumbers(parse_all(ParseDate), to.layout());
  if (to.IsInteger()) {
    const int width = WidthOf(to.layout());
    return ConvertNumbers(parse_all([width](auto text) { return ParseInteger(text, width); }),
                          to.layout());
  }
  if (to.Is(TypeId::kDecimal)) {
    return GenerateValid(texts.size(), texts.validity(), [&](int row) {
      const std::string_view text = texts.BytesAt(row);
      const ParsedDecimal parsed = ParseDecimal(TrimControls(text), to.precision(), to.scale());
      if (!parsed.is_number && !options.null_on_failure) FailCast(text, to);
      return parsed.unscaled;
    });
  }
  const auto parse = to.Is(TypeId::kTime) ? ParseTime : ParseTimestamp;
  return LocalTimeCodec(to, options.time_zone)
      .Generate(texts.size(), texts.validity(), checked(parse));
}

Column FitLength(const Column& texts, const Type& to) {
  if (to.length() == Type::kMaxLength) return texts;
  const bool pads = to.Is(TypeId::kChar) || to.Is(TypeId::kBinary);
  const auto length = static_cast<size_t>(to.length());
  if (pads) CheckValueSize(length);
  return GenerateText(texts.size(), texts.validity(), [&](std::string& out, int row) {
    const std::string_view text = texts.BytesAt(row);
    out = text.substr(0, to.IsString() ? SkipCharacters(text, to.length()) : length);
    if (!pads) return;
    const size_t kept = to.IsString() ? CountCodePoints(out) : out.size();
    out.append(length - std::min(kept, length), to.IsString() ? ' ' : '\0');
  });
}

Converter TimeConverter(const Type& from, const Type& to, const CastOptions& options) {
  // An instant must not pass through the local clock, which shows some times twice.
  const std::string zone = from.id() == to.id() ? "UTC" : options.time_zone;
  return [source = LocalTimeCodec(from, zone),
          target = LocalTimeCodec(to, zone)](const Column& column) mutable {
    return target.Generate(column.size(), column.validity(),
                           [&](int row) { return source.Read(column, row); });
  };
}

// Giving NULL for a DECIMAL that overflows is no failure.
bool CastCanFail(const Type& from, const Type& to) {
  if (to.IsNested()) {
    for (size_t i = 0; i < from.fields().size(); ++i) {
      if (CastCanFail(from.fields()[i].type, to.fields()[i].type)) return true;
    }
    return false;
  }
  return (from.IsString() && !to.IsString() && !to.IsBinary()) ||
         (from.IsFloating() && to.Is(TypeId::kDecimal));
}

// When a part of a value fails, the whole is NULL.
Converter RowConverter(const Type& from, const Type& to, const CastOptions& options) {
  std::vector<Converter> converters;
  for (size_t i = 0; i < from.fields().size(); ++i) {
    converters.push_back(MakeConverter(from.fields()[i].type, to.fields()[i].type, options));
  }
  return [=](const Column& rows) {
    std::vector<Column> fields;
    Buffer validity = rows.validity();
    for (int i = 0; i < std::ssize(converters); ++i) {
      const Column source = rows.Field(i);
      const Column& field = fields.emplace_back(converters[i](source));
      if (!options.null_on_failure || !CastCanFail(from.fields()[i].type, to.fields()[i].type)) {
        continue;
      }
      const Buffer survived = MakeBitmap(
          rows.size(), [&](int row) { return source.IsNull(row) || !field.IsNull(row); });
      validity = IntersectValidity(validity, survived, rows.size());
    }
    return Column::Struct(rows.size(), std::move(fields), validity);
  };
}

Converter ListConverter(const Type& from, const Type& to, const CastOptions& options) {
  const bool check = options.null_on_failure && CastCanFail(from, to);
  return [check, convert = MakeConverter(from.item(), to.item(), options)](const Column& column) {
    const Column lists = CompactLists(column);
    const Column items = convert(lists.items());
    const auto survived = [&](int row) {
      return !lists.IsNull(row) && std::ranges::all_of(ItemsOf(lists, row), [&](int item) {
        return lists.items().IsNull(item) || !items.IsNull(item);
      });
    };
    return Column::List(lists.size(), lists.values_buffer(), items,
                        check ? MakeBitmap(lists.size(), survived) : lists.validity());
  };
}

}  // namespace

Converter MakeConverter(const Type& from, const Type& to, const CastOptions& options) {
  if (KeepsBits(from, to)) return [](const Column& column) { return column; };
  if (from.Is(TypeId::kNull)) {
    return [to](const Column& column) { return Column::Nulls(to, column.size()); };
  }
  if (to.Is(TypeId::kRow)) return RowConverter(from, to, options);
  if (to.IsNested()) return ListConverter(from, to, options);
  if (IsPointInTime(from) && IsPointInTime(to)) return TimeConverter(from, to, options);
  return [=, zone = TimeZone::Get(options.time_zone)](const Column& column) mutable {
    if (to.IsBinary()) return FitLength(column, to);
    if (to.IsString()) {
      return FitLength(ValuesAsText(column, from, BytesStyle::kDecoded, zone), to);
    }
    return from.IsString() ? ParseTexts(column, to, options)
                           : CastNumbers(column, from, to, options);
  };
}

bool CastIsTrivial(const Type& from, const Type& to) {
  if (to.Is(TypeId::kDecimal)) return IsExactNumber(from) && DecimalHolds(to, from);
  return KeepsBits(from, to) || (to.IsNumeric() && (from.IsInteger() || from.IsFloating()));
}

}  // namespace moulin
