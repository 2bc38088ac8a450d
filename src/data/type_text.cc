// The text of a type. Compiled plans and table properties store it, so it is a stored format.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "data/type.h"

namespace moulin {
namespace {

// In the order of TypeId.
constexpr std::array<std::string_view, 24> kNames = {"NULL",
                                                     "BOOLEAN",
                                                     "TINYINT",
                                                     "SMALLINT",
                                                     "INT",
                                                     "BIGINT",
                                                     "FLOAT",
                                                     "DOUBLE",
                                                     "DECIMAL",
                                                     "CHAR",
                                                     "VARCHAR",
                                                     "BINARY",
                                                     "VARBINARY",
                                                     "DATE",
                                                     "TIME",
                                                     "TIMESTAMP",
                                                     "TIMESTAMP_LTZ",
                                                     "INTERVAL MONTH",
                                                     "INTERVAL SECOND(3)",
                                                     "ARRAY",
                                                     "MAP",
                                                     "MULTISET",
                                                     "ROW",
                                                     "SYMBOL"};

bool HasPrecision(const Type& type) {
  return type.IsString() || type.IsBinary() || type.IsTimestamp() || type.Is(TypeId::kTime);
}

std::string BareText(const Type& type) {
  const std::string_view name = kNames.at(static_cast<size_t>(type.id()));
  if (type.Nullable() == Type::String()) return "STRING";
  if (type.Nullable() == Type::Bytes()) return "BYTES";
  if (HasPrecision(type)) return fmt::format("{}({})", name, type.precision());
  switch (type.id()) {
    case TypeId::kDecimal:
      return fmt::format("DECIMAL({}, {})", type.precision(), type.scale());
    case TypeId::kArray:
    case TypeId::kMultiset:
      return fmt::format("{}<{}>", name, type.element());
    case TypeId::kMap:
      return fmt::format("MAP<{}, {}>", type.key(), type.value());
    case TypeId::kRow: {
      std::vector<std::string> fields;
      for (const Field& field : type.fields()) {
        fields.push_back(fmt::format("{} {}", Quote(field.name, '`'), field.type));
      }
      return fmt::format("ROW<{}>", fmt::join(fields, ", "));
    }
    default:
      return std::string(name);
  }
}

class TypeReader {
 public:
  explicit TypeReader(std::string_view text) : text_(text), rest_(text) {}

  Type ReadWhole() {
    Type type = Read(0);
    Require(Trim(rest_).empty());
    return type;
  }

 private:
  Type Read(int depth) {
    constexpr int kMaxDepth = 256;
    Require(depth < kMaxDepth);
    const Type type = ReadBare(depth + 1);
    return type.WithNullable(!Accept("NOT NULL"));
  }

  Type ReadBare(int depth) {
    if (Accept("STRING")) return Type::String();
    if (Accept("BYTES")) return Type::Bytes();
    // From the end, so that TIMESTAMP_LTZ is tried before TIMESTAMP, and INTERVAL before INT.
    const auto name =
        std::find_if(kNames.rbegin(), kNames.rend(), [&](auto each) { return Accept(each); });
    Require(name != kNames.rend());
    const Type type(static_cast<TypeId>(kNames.rend() - name - 1));
    if (type.IsNested()) return ReadChildren(type.id(), depth);
    if (!HasPrecision(type) && !type.Is(TypeId::kDecimal)) return type;
    Require(Accept("("));
    const int precision = ReadNumber();
    const int scale = Accept(",") ? ReadNumber() : 0;
    Require(Accept(")") && scale <= precision);
    if (type.Is(TypeId::kDecimal)) Require(precision <= Type::kMaxDecimalPrecision);
    if (type.IsTimestamp() || type.Is(TypeId::kTime)) Require(precision <= 9);
    return Type(type.id(), precision, scale);
  }

  Type ReadChildren(TypeId id, int depth) {
    Require(Accept("<"));
    Schema fields;
    while (!Accept(">")) {
      Require(fields.empty() || Accept(","));
      std::string name = id == TypeId::kRow ? ReadName() : "";
      fields.push_back({std::move(name), Read(depth)});
    }
    if (id == TypeId::kRow) return Type::Row(std::move(fields));
    Require(fields.size() == (id == TypeId::kMap ? 2U : 1U));
    if (id == TypeId::kMap) return Type::Map(fields[0].type, fields[1].type);
    return id == TypeId::kArray ? Type::Array(fields[0].type) : Type::Multiset(fields[0].type);
  }

  std::string ReadName() {
    if (!Accept("`")) return std::string(TakeUntil(rest_.find(' ')));
    std::string name;
    while (true) {
      name += TakeUntil(rest_.find('`'));
      rest_.remove_prefix(1);
      if (!rest_.starts_with('`')) return name;
      name += TakeUntil(1);
    }
  }

  int ReadNumber() {
    const std::optional<int64_t> number = ParseInt64(Trim(TakeUntil(rest_.find_first_of(",)"))));
    Require(number && *number >= 0 && *number <= Type::kMaxLength);
    return static_cast<int>(*number);
  }

  std::string_view TakeUntil(size_t end) {
    Require(end != std::string_view::npos);
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return taken;
  }

  bool Accept(std::string_view word) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void Require(bool holds) const {
    if (!holds) throw UserError("'{}' is not a type.", text_);
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::string Type::ToString() const { return BareText(*this) + (nullable_ ? "" : " NOT NULL"); }

Type Type::Parse(std::string_view text) { return TypeReader(text).ReadWhole(); }

}  // namespace moulin
