#include "connectors/datagen/field_generator.h"

#include <cmath>

#include "base/error.h"
#include "data/calendar.h"
#include "data/decimal.h"

namespace moulin {
namespace {

const Option<std::string> kKind({.key = "fields.*.kind",
                                 .default_text = "random",
                                 .description = "How the field's values are made.",
                                 .choices = {"random", "sequence"}});
const Option<int64_t> kStart({.key = "fields.*.start", .description = "A sequence's first value."});
const Option<int64_t> kEnd(
    {.key = "fields.*.end",
     .description = "A sequence's last value. The table ends with its shortest sequence."});
const Option<std::string> kMin(
    {.key = "fields.*.min", .description = "The least random number. The default is the type's."});
const Option<std::string> kMax(
    {.key = "fields.*.max",
     .description = "The greatest random number. The default is the type's."});
const Option<Duration> kMaxPast(
    {.key = "fields.*.max-past",
     .default_text = "0",
     .description = "How far before the present a random timestamp may lie."});
const Option<int64_t> kLength(
    {.key = "fields.*.length",
     .description =
         "The length of a string (by default 100, or its type's) or of a collection (3).",
     .minimum = 0});
const Option<bool> kVariableLength({.key = "fields.*.var-len",
                                    .default_text = "false",
                                    .description = "Makes strings of any length up to that."});
const Option<double> kNullRate({.key = "fields.*.null-rate",
                                .default_text = "0",
                                .description = "The share of random values that are NULL.",
                                .minimum = 0});

using Append = decltype(FieldGenerator::append);

class GeneratorMaker {
 public:
  GeneratorMaker(const std::string& path, const Type& type, const OptionMap& options,
                 std::set<std::string>& used)
      : path_(path), type_(type), options_(options), used_(used) {}

  FieldGenerator Make() {
    if (*Find(kKind) == "sequence") return MakeSequence();
    const double null_rate = *Find(kNullRate);
    if (null_rate > 0 && !type_.nullable())
      throw UserError("Field '{}' is NOT NULL, so it takes no null-rate.", path_);
    FieldGenerator made = type_.IsNested() ? MakeNested() : FieldGenerator{MakeRandom()};
    if (null_rate == 0) return made;
    made.append = [null_rate, append = made.append](const GeneratedRow& row, ColumnBuilder& out) {
      row.random.Fraction() < null_rate ? out.AppendNull() : append(row, out);
    };
    return made;
  }

 private:
  template <typename T>
  std::optional<T> Find(const Option<T>& option) {
    used_.insert("fields." + path_ + option.key.substr(option.key.rfind('.')));
    return option.Find(options_, path_);
  }

  // A bound in the type's own units: for a DECIMAL, unscaled.
  std::optional<Int128> FindBound(const Option<std::string>& option) {
    const std::optional<std::string> text = Find(option);
    if (!text) return std::nullopt;
    const std::optional<Int128> bound =
        ParseDecimal(*text, Type::kMaxDecimalPrecision, type_.scale()).unscaled;
    if (!bound || *bound > Greatest() || *bound < -Greatest() - 1)
      throw UserError("'{}' is no bound for field '{}', which is {}.", *text, path_, type_);
    return bound;
  }

  Int128 Greatest() const {
    return type_.Is(TypeId::kDecimal) ? PowerOfTen(type_.precision()) - 1
                                      : (Int128{1} << (8 * WidthOf(type_.layout()) - 1)) - 1;
  }

  FieldGenerator MakeSequence() {
    Find(kStart);
    Find(kEnd);
    const int64_t start = kStart.Get(options_, path_);
    const int64_t end = kEnd.Get(options_, path_);
    if (start > end) throw UserError("The sequence of field '{}' ends before it starts.", path_);
    const auto rows = static_cast<int64_t>(std::min<Int128>(Int128{end} - start + 1, INT64_MAX));
    if (type_.IsString())
      return {[start](const GeneratedRow& row, ColumnBuilder& out) {
                out.AppendBytes(std::to_string(start + row.index));
              },
              rows};
    if (!type_.IsNumeric())
      throw UserError("Field '{}' is {}, but a sequence must be a number or a string.", path_,
                      type_);
    const Int128 unit = PowerOfTen(type_.scale());
    if (!type_.IsFloating() && (end > Greatest() / unit || start < (-Greatest() - 1) / unit)) {
      throw UserError("The sequence of field '{}' does not fit in {}.", path_, type_);
    }
    if (!type_.Is(TypeId::kDecimal))
      return {[start](const GeneratedRow& row, ColumnBuilder& out) {
                out.AppendInteger(start + row.index);
              },
              rows};
    return {[start, unit](const GeneratedRow& row, ColumnBuilder& out) {
              out.Append<Int128>((start + row.index) * unit);
            },
            rows};
  }

  Append MakeRandom() {
    if (type_.IsString() || type_.IsBinary()) return MakeString();
    if (type_.IsFloating()) return MakeFloating();
    if (type_.IsNumeric() || type_.IsInterval()) return MakeExact();
    if (type_.Is(TypeId::kBoolean))
      return
          [](const GeneratedRow& row, ColumnBuilder& out) { out.Append(row.random.Below(2) == 0); };
    if (type_.Is(TypeId::kDate))
      return [](const GeneratedRow& row, ColumnBuilder& out) {
        out.AppendInteger(FloorDiv(row.now_millis, kMillisPerDay));
      };
    if (type_.Is(TypeId::kTime))
      return [](const GeneratedRow& row, ColumnBuilder& out) {
        out.AppendInteger(FloorMod(row.now_millis, kMillisPerDay));
      };
    if (!type_.IsTimestamp())
      throw UserError("Field '{}' is {}, which can't be generated.", path_, type_);
    return [past = Find(kMaxPast)->count(), precision = type_.precision()](const GeneratedRow& row,
                                                                           ColumnBuilder& out) {
      const int64_t millis = row.now_millis - static_cast<int64_t>(row.random.Below(past + 1));
      out.Append(
          MakeTimestamp(FloorDiv(millis, 1000), FloorMod(millis, 1000) * 1'000'000, precision)
              .value_or(0));
    };
  }

  Append MakeExact() {
    const Int128 least = FindBound(kMin).value_or(type_.Is(TypeId::kDecimal) ? 0 : -Greatest() - 1);
    const Int128 greatest = FindBound(kMax).value_or(Greatest());
    if (least > greatest) throw UserError("The min of field '{}' is above its max.", path_);
    const auto choices = static_cast<unsigned __int128>(greatest - least) + 1;
    return [least, choices](const GeneratedRow& row, ColumnBuilder& out) {
      const unsigned __int128 bits = static_cast<unsigned __int128>(row.random.Next()) << 64;
      const Int128 value =
          least + static_cast<Int128>(choices <= UINT64_MAX ? row.random.Below(choices)
                                                            : (bits | row.random.Next()) % choices);
      out.layout() == Layout::kInt128 ? out.Append(value)
                                      : out.AppendInteger(static_cast<int64_t>(value));
    };
  }

  Append MakeFloating() {
    const auto bound = [&](const Option<std::string>& option, double fallback) {
      return Find(option) ? Option<double>({.key = option.key}).Get(options_, path_) : fallback;
    };
    const bool is_float = type_.Is(TypeId::kFloat);
    const double least = bound(kMin, 0);
    const double greatest = bound(
        kMax, is_float ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max());
    if (least > greatest) throw UserError("The min of field '{}' is above its max.", path_);
    return [=](const GeneratedRow& row, ColumnBuilder& out) {
      const double value = std::lerp(least, greatest, row.random.Fraction());
      is_float ? out.Append(static_cast<float>(value)) : out.Append(value);
    };
  }

  Append MakeString() {
    constexpr int64_t kDefaultLength = 100;
    const bool fixed = type_.Is(TypeId::kChar) || type_.Is(TypeId::kBinary);
    const int64_t length = Find(kLength).value_or(
        type_.length() == Type::kMaxLength ? kDefaultLength : type_.length());
    const bool variable = *Find(kVariableLength);
    if (length > type_.length() || (fixed && (variable || length != type_.length()))) {
      throw UserError("That length doesn't suit field '{}', which is {}.", path_, type_);
    }
    return [length, variable, is_text = type_.IsString()](const GeneratedRow& row,
                                                          ColumnBuilder& out) {
      const size_t size = variable && length > 0 ? 1 + row.random.Below(length) : length;
      for (char& byte : std::span(out.bytes().Extend<char>(size), size)) {
        byte = is_text ? "0123456789abcdef"[row.random.Below(16)]
                       : static_cast<char>(row.random.Next());
      }
      out.EndBytes();
    };
  }

  FieldGenerator MakeNested() {
    FieldGenerator made;
    std::vector<Append> parts;
    for (const Field& field : type_.fields()) {
      const bool is_count = type_.Is(TypeId::kMultiset) && !parts.empty();
      const std::string name = type_.Is(TypeId::kMultiset) ? "element" : field.name;
      const FieldGenerator part =
          is_count ? FieldGenerator{[](const GeneratedRow&, ColumnBuilder& out) {
            out.AppendInteger(1);
          }}
                   : MakeFieldGenerator(path_ + "." + name, field.type, options_, used_);
      if (part.rows) made.rows = std::min(made.rows.value_or(INT64_MAX), *part.rows);
      parts.push_back(part.append);
    }
    const Append fields = [parts](const GeneratedRow& row, ColumnBuilder& out) {
      for (size_t i = 0; i < parts.size(); ++i) parts[i](row, out.field(i));
      out.EndStruct();
    };
    if (type_.Is(TypeId::kRow)) return {fields, made.rows};
    made.append = [length = Find(kLength).value_or(3),
                   item = type_.Is(TypeId::kArray) ? parts[0] : fields](const GeneratedRow& row,
                                                                        ColumnBuilder& out) {
      for (int64_t i = 0; i < length; ++i) item(row, out.items());
      out.EndList();
    };
    return made;
  }

  const std::string& path_;
  const Type& type_;
  const OptionMap& options_;
  std::set<std::string>& used_;
};

}  // namespace

FieldGenerator MakeFieldGenerator(const std::string& path, const Type& type,
                                  const OptionMap& options, std::set<std::string>& used) {
  return GeneratorMaker(path, type, options, used).Make();
}

OptionSpecs FieldGeneratorOptions() {
  return {&kKind, &kStart, &kEnd, &kMin, &kMax, &kMaxPast, &kLength, &kVariableLength, &kNullRate};
}

}  // namespace moulin
