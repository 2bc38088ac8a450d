#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace moulin {

// Flink's logical types.
enum class TypeId : uint8_t {
  kNull,
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInt,
  kBigInt,
  kFloat,
  kDouble,
  kDecimal,  // unscaled, in 128 bits
  kChar,
  kVarchar,
  kBinary,
  kVarbinary,
  kDate,            // days since the epoch, in 32 bits
  kTime,            // milliseconds of the day, in 32 bits
  kTimestamp,       // ticks since the epoch, in 64 bits: see TicksPerSecond
  kTimestampLtz,    // likewise, in UTC
  kIntervalMonths,  // 32 bits
  kIntervalMillis,  // 64 bits
  kArray,
  kMap,       // a list of (key, value) structs
  kMultiset,  // a list of (element, INT count) structs
  kRow,
  kSymbol,  // a keyword argument, such as the unit of EXTRACT; only ever a literal
};

// How a type's values lie in a Column.
enum class Layout : uint8_t {
  kBits,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kInt128,
  kFloat,
  kDouble,
  kBytes,
  kList,
  kStruct,
};

struct Field;
using Schema = std::vector<Field>;

// An immutable value, cheap to copy. Every factory gives a nullable type.
class Type {
 public:
  static constexpr int kMaxLength = std::numeric_limits<int32_t>::max();
  static constexpr int kMaxDecimalPrecision = 38;

  Type() = default;
  // For types without children. `precision` is also the length of a string or binary type.
  explicit Type(TypeId id, int precision = 0, int scale = 0);

  static Type Boolean() { return Type(TypeId::kBoolean); }
  static Type Int() { return Type(TypeId::kInt); }
  static Type BigInt() { return Type(TypeId::kBigInt); }
  static Type Double() { return Type(TypeId::kDouble); }
  static Type Decimal(int precision, int scale) { return Type(TypeId::kDecimal, precision, scale); }
  static Type String() { return Type(TypeId::kVarchar, kMaxLength); }
  static Type Bytes() { return Type(TypeId::kVarbinary, kMaxLength); }
  static Type Date() { return Type(TypeId::kDate); }
  static Type Timestamp(int precision) { return Type(TypeId::kTimestamp, precision); }
  static Type TimestampLtz(int precision) { return Type(TypeId::kTimestampLtz, precision); }
  static Type Array(Type element);
  static Type Map(Type key, Type value);
  static Type Multiset(Type element);
  static Type Row(Schema fields);
  // Reads what ToString wrote.
  static Type Parse(std::string_view text);

  TypeId id() const { return id_; }
  bool nullable() const { return nullable_; }
  int precision() const { return precision_; }
  int length() const { return precision_; }
  int scale() const { return scale_; }
  Layout layout() const;

  // Of a ROW. An ARRAY has one (its element), and a MAP or MULTISET two.
  const Schema& fields() const;
  const Type& element() const;  // of an ARRAY or MULTISET
  const Type& key() const;      // of a MAP
  const Type& value() const;    // of a MAP
  // Of a list's child column: an ARRAY's element, or a ROW of a MAP's or MULTISET's two fields.
  Type item() const;

  Type WithNullable(bool nullable) const;
  Type NotNull() const { return WithNullable(false); }
  Type Nullable() const { return WithNullable(true); }
  // The same nested type over other children.
  Type WithFields(Schema fields) const;

  bool Is(TypeId id) const { return id_ == id; }
  bool IsInteger() const { return id_ >= TypeId::kTinyInt && id_ <= TypeId::kBigInt; }
  bool IsFloating() const { return Is(TypeId::kFloat) || Is(TypeId::kDouble); }
  bool IsNumeric() const { return id_ >= TypeId::kTinyInt && id_ <= TypeId::kDecimal; }
  bool IsString() const { return Is(TypeId::kChar) || Is(TypeId::kVarchar); }
  bool IsBinary() const { return Is(TypeId::kBinary) || Is(TypeId::kVarbinary); }
  bool IsTimestamp() const { return Is(TypeId::kTimestamp) || Is(TypeId::kTimestampLtz); }
  bool IsInterval() const { return Is(TypeId::kIntervalMonths) || Is(TypeId::kIntervalMillis); }
  bool IsNested() const { return id_ >= TypeId::kArray && id_ <= TypeId::kRow; }

  // As Flink's DESCRIBE writes it, such as "ARRAY<DECIMAL(10, 2)> NOT NULL".
  std::string ToString() const;
  bool operator==(const Type& other) const;
  // Equal but for nullability and field names, at any depth.
  bool SameValues(const Type& other) const;

 private:
  TypeId id_ = TypeId::kNull;
  bool nullable_ = true;
  int scale_ = 0;
  int precision_ = 0;
  std::shared_ptr<const Schema> fields_;
};

struct Field {
  std::string name;
  Type type;
  bool operator==(const Field&) const = default;
};

// Lets fmt print a Type.
inline std::string format_as(const Type& type) { return type.ToString(); }

std::optional<int> FindField(const Schema& schema, std::string_view name);
std::vector<std::string> NamesOf(const Schema& schema);
std::vector<Type> TypesOf(const Schema& schema);

// The elements of `items` at `positions`: some columns of a schema, say.
template <typename T>
std::vector<T> Pick(const std::vector<T>& items, const std::vector<int>& positions) {
  std::vector<T> picked;
  picked.reserve(positions.size());
  for (const int position : positions) picked.push_back(items[position]);
  return picked;
}

// 0, 1, … up to `count` - 1, plus `first`.
std::vector<int> Sequence(size_t count, int first = 0);

}  // namespace moulin
