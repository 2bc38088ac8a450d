// Java's String.format, but for its conversions of dates and of hexadecimal fractions.

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "expr/characters.h"
#include "expr/decimal_math.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"
#include "expr/value_text.h"

namespace moulin {
namespace {

using Text = std::string_view;

// Literal text, then %[index$][flags][width][.precision]conversion if there is a conversion.
struct Directive {
  std::string prefix;
  size_t argument = 0;
  std::string flags;
  size_t width = 0;
  std::optional<int> precision;
  char conversion = 0;

  bool Has(char flag) const { return flags.find(flag) != flags.npos; }
};

using Directives = std::vector<Directive>;

Text TakeWhileAnyOf(Text& text, Text characters) {
  const Text taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// Sizes of more than six digits are taken for malformed.
std::optional<int> TakeSize(Text& text) {
  if (std::min(text.find_first_not_of("0123456789"), text.size()) > 6) return std::nullopt;
  return ParseInt64(TakeWhileAnyOf(text, "0123456789"));
}

std::optional<Directives> ParseFormat(Text format) {
  Directives directives;
  size_t next_argument = 1;
  size_t last_argument = 0;
  while (!format.empty()) {
    Directive& directive = directives.emplace_back(std::string(format.substr(0, format.find('%'))));
    if (directive.prefix.size() == format.size()) break;
    format.remove_prefix(directive.prefix.size() + 1);
    Text after_index = format;
    std::optional<int> index = TakeSize(after_index);
    if (!after_index.starts_with('$')) index.reset();
    if (index) format = after_index.substr(1);
    directive.flags = TakeWhileAnyOf(format, "-#+ 0,(<");
    directive.width = TakeSize(format).value_or(0);
    if (format.starts_with('.')) {
      format.remove_prefix(1);
      directive.precision = TakeSize(format);
    }
    if (format.find_first_of("sSbBcCdoxXeEfgG%n") != 0) return std::nullopt;
    directive.conversion = format[0];
    format.remove_prefix(1);
    if (directive.conversion == '%' || directive.conversion == 'n') continue;
    directive.argument = index ? *index : directive.Has('<') ? last_argument : next_argument++;
    last_argument = directive.argument;
    if (last_argument == 0) return std::nullopt;
  }
  return directives;
}

std::string Fixed(Decimal magnitude, int precision) {
  const int dropped = std::max(magnitude.scale - precision, 0);
  std::string digits =
      fmt::format("{}", DropDigits(magnitude.unscaled, dropped, Rounding::kHalfUp));
  if (digits != "0") digits.append(precision - magnitude.scale + dropped, '0');
  digits.insert(0, std::max<int64_t>(precision + 1 - std::ssize(digits), 0), '0');
  return precision > 0 ? digits.insert(digits.size() - precision, ".") : digits;
}

// The power of ten of the first digit, once the number is rounded to `significant` digits.
int LeadingPower(Decimal magnitude, int significant) {
  if (magnitude.unscaled == 0) return 0;
  const auto count = [](Int128 number) {
    return static_cast<int>(fmt::formatted_size("{}", number));
  };
  const int dropped = std::max(count(magnitude.unscaled) - significant, 0);
  return count(DropDigits(magnitude.unscaled, dropped, Rounding::kHalfUp)) + dropped - 1 -
         magnitude.scale;
}

std::string Fractional(Decimal magnitude, char conversion, int precision) {
  if (conversion == 'f') return Fixed(magnitude, precision);
  const int significant = conversion == 'g' ? std::max(precision, 1) : precision + 1;
  const int power = LeadingPower(magnitude, significant);
  if (conversion == 'g' && power >= -4 && power < significant) {
    return Fixed(magnitude, significant - 1 - power);
  }
  return fmt::format("{}e{:+03}",
                     Fixed({magnitude.unscaled, magnitude.scale + power}, significant - 1), power);
}

std::string WithSign(std::string digits, bool negative, const Directive& directive) {
  if (directive.Has(',')) {
    for (size_t at = std::min(digits.find('.'), digits.size()); at > 3;)
      digits.insert(at -= 3, ",");
  }
  const bool in_brackets = negative && directive.Has('(');
  const Text sign = in_brackets          ? "("
                    : negative           ? "-"
                    : directive.Has('+') ? "+"
                    : directive.Has(' ') ? " "
                                         : "";
  if (in_brackets) digits += ')';
  const size_t size = sign.size() + digits.size();
  if (directive.Has('0') && size < directive.width) digits.insert(0, directive.width - size, '0');
  return digits.insert(0, sign);
}

struct Argument {
  Type type;
  Column values;
  Column texts;
};

std::optional<std::string> FormatInteger(const Directive& directive, char conversion,
                                         const Argument& argument, int row) {
  if (!argument.type.IsInteger() || directive.precision) return std::nullopt;
  const int64_t value = argument.values.IntegerAt(row);
  std::string text;
  if (conversion == 'c') {
    if (value < 0 || value > kMaxCodePoint) return std::nullopt;
    AppendUtf8(static_cast<char32_t>(value), text);
    return text;
  }
  if (conversion == 'd') {
    return WithSign(std::string(argument.texts.BytesAt(row).substr(value < 0)), value < 0,
                    directive);
  }
  const uint64_t bits = value & (~uint64_t{0} >> (64 - 8 * WidthOf(argument.values.layout())));
  const std::string prefix = !directive.Has('#') ? "" : conversion == 'x' ? "0x" : "0";
  const size_t width =
      directive.Has('0') ? std::max(directive.width, prefix.size()) - prefix.size() : 0;
  return prefix + (conversion == 'x' ? fmt::format("{:0{}x}", bits, width)
                                     : fmt::format("{:0{}o}", bits, width));
}

std::optional<std::string> FormatFraction(const Directive& directive, char conversion,
                                          const Argument& argument, int row) {
  const Type& type = argument.type;
  if (!type.IsNumeric() || type.IsInteger()) return std::nullopt;
  const Text text = argument.texts.BytesAt(row);
  if (!IsDigit(text.back())) return std::string(text);
  Decimal number = type.Is(TypeId::kDecimal)
                       ? Decimal{argument.values.At<Int128>(row), type.scale()}
                   : type.Is(TypeId::kFloat) ? ShortestDecimal(argument.values.At<float>(row))
                                             : ShortestDecimal(argument.values.At<double>(row));
  if (number.unscaled < 0) number.unscaled = -number.unscaled;
  return WithSign(Fractional(number, conversion, directive.precision.value_or(6)),
                  text.starts_with('-'), directive);
}

// Nothing if the argument does not suit the conversion, which is in lower case.
std::optional<std::string> FormatArgument(const Directive& directive, char conversion,
                                          const Argument& argument, int row) {
  const bool is_null = argument.values.IsNull(row);
  const bool is_boolean = argument.type.Is(TypeId::kBoolean);
  Text text = is_null ? "null" : argument.texts.BytesAt(row);
  if (conversion == 'b' || (conversion == 's' && is_boolean && !is_null)) {
    text = is_null || (is_boolean && text == "FALSE") ? "false" : "true";
  } else if (conversion != 's' && !is_null) {
    const bool is_fraction = conversion == 'e' || conversion == 'f' || conversion == 'g';
    return (is_fraction ? FormatFraction : FormatInteger)(directive, conversion, argument, row);
  }
  return std::string(CharacterRange(text, 0, directive.precision.value_or(INT32_MAX)));
}

bool Format(std::string& out, const Directives& directives, const std::vector<Argument>& arguments,
            int row) {
  for (const Directive& directive : directives) {
    out += directive.prefix;
    if (directive.argument == 0) {
      out += directive.conversion == '%' ? "%" : directive.conversion == 'n' ? "\n" : "";
      continue;
    }
    if (directive.argument >= arguments.size()) return false;
    const auto lower = static_cast<char>(directive.conversion | 0x20);
    const auto text = FormatArgument(directive, lower, arguments[directive.argument], row);
    if (!text) return false;
    const size_t padding = directive.width - std::min(directive.width, CountCodePoints(*text));
    out.append(directive.Has('-') ? 0 : padding, ' ');
    if (lower == directive.conversion) {
      out += *text;
    } else {
      AppendUpper(out, *text);
    }
    out.append(directive.Has('-') ? padding : 0, ' ');
    CheckValueSize(out.size());
  }
  return true;
}

ExprPtr ResolvePrintf(PendingCall& call) {
  call.RequireCount(1);
  ConformAt(call, 0, Parameter::kText);
  return call.Returning(Type::String());
}

Kernel CompilePrintf(const Expr& call, const EvalContext& context) {
  return [call, zone = TimeZone::Get(context.time_zone),
          formats = LastMade<std::optional<Directives>>()](Arguments& columns) mutable {
    std::vector<Argument> arguments;
    for (size_t i = 0; i < columns.size(); ++i) {
      const Type& type = call.args[i]->type;
      arguments.push_back(
          {type, columns[i], ValuesAsText(columns[i], type, BytesStyle::kDecoded, zone)});
    }
    const Column& texts = columns[0];
    return GenerateText(texts.size(), texts.validity(), [&](std::string& out, int row) {
      const std::optional<Directives>& directives = formats.For(texts.BytesAt(row), ParseFormat);
      return directives && Format(out, *directives, arguments, row);
    });
  };
}

}  // namespace

Functions PrintfFunctions() {
  return {
      {"PRINTF", "PRINTF(format, ...)",
       "The arguments in a Java format with `%s`, `%b`, `%c`, `%d`, `%o`, `%x`, `%e`, `%f`, `%g` "
       "and "
       "`%n`. NULL if they don't suit it. A NULL argument prints as `null`.",
       ResolvePrintf, CompilePrintf},
  };
}

}  // namespace moulin
