#include "iceberg/single_value.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "data/calendar.h"
#include "data/decimal_bytes.h"
#include "formats/text/scalar_printer.h"

namespace moulin::iceberg {
namespace {

template <typename T>
std::string LittleEndian(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

Value InStoredUnit(const Type& type, const Value& value) {
  if (value.is_null() || MicrosPerTick(type) == 1) return value;
  return Value(value.integer() * MicrosPerTick(type));
}

Value InOwnUnit(const Type& type, const Value& value) {
  if (value.is_null() || MicrosPerTick(type) == 1) return value;
  return Value(FloorDiv(value.integer(), MicrosPerTick(type)));
}

std::string BoundToBytes(const Type& type, const Value& value) {
  switch (type.layout()) {
    case Layout::kBits:
      return LittleEndian(value.boolean());
    case Layout::kInt128:
      return DecimalToBytes(value.decimal());
    case Layout::kFloat:
      return LittleEndian(static_cast<float>(value.floating()));
    case Layout::kDouble:
      return LittleEndian(value.floating());
    case Layout::kBytes:
      return value.bytes();
    default:
      if (type.layout() == Layout::kInt64 || type.Is(TypeId::kTime))
        return LittleEndian(value.integer());
      return LittleEndian(static_cast<int32_t>(value.integer()));
  }
}

Value BoundFromBytes(const Type& type, std::string_view bytes) {
  if (type.layout() == Layout::kBytes) return Value(std::string(bytes));
  if (type.Is(TypeId::kBoolean)) return bytes.size() == 1 ? Value(bytes[0] != 0) : Value();
  if (type.Is(TypeId::kDecimal)) return bytes.empty() ? Value() : Value(DecimalFromBytes(bytes));
  if (bytes.size() == 4 && !type.IsTimestamp()) {
    return type.IsFloating() ? Value(static_cast<double>(Load<float>(bytes.data())))
                             : Value(Load<int32_t>(bytes.data()));
  }
  if (bytes.size() != 8) return {};
  return type.IsFloating() ? Value(Load<double>(bytes.data())) : Value(Load<int64_t>(bytes.data()));
}

Value BoundIn(const std::map<int, Value>& bounds, int field_id, const Type& type) {
  const auto found = bounds.find(field_id);
  return found == bounds.end() ? Value() : BoundFromBytes(type, found->second.bytes());
}

Value ShortenLowerBound(const Type& type, const Value& bound, size_t length) {
  return Value(std::string(PrefixOf(type, bound.bytes(), length)));
}

// What is cut off is made up for by raising the last character that can be raised.
Value ShortenUpperBound(const Type& type, const Value& bound, size_t length) {
  std::string prefix(PrefixOf(type, bound.bytes(), length));
  if (prefix.size() == bound.bytes().size()) return bound;
  if (type.IsBinary()) {
    while (prefix.ends_with('\xFF')) prefix.pop_back();
    if (prefix.empty()) return {};
    ++prefix.back();
    return Value(prefix);
  }
  constexpr char32_t kFirstSurrogate = 0xD800;
  constexpr char32_t kAfterSurrogates = 0xE000;
  prefix.resize(ValidUtf8Prefix(prefix));
  while (!prefix.empty()) {
    size_t start = prefix.size() - 1;
    while (IsUtf8Continuation(prefix[start])) --start;
    std::string_view last = std::string_view(prefix).substr(start);
    const char32_t raised = TakeCodePoint(last) + 1;
    prefix.resize(start);
    if (raised > kMaxCodePoint) continue;
    AppendUtf8(raised == kFirstSurrogate ? kAfterSurrogates : raised, prefix);
    return Value(prefix);
  }
  return {};
}

std::string DescribePartitionValue(Transform transform, const Type& source, const Value& value) {
  using enum Transform::Kind;
  constexpr int kEpochYear = 1970;
  if (value.is_null()) return "null";
  if (transform.kind == kYear) return fmt::format("{:04}", kEpochYear + value.integer());
  if (transform.kind == kMonth) {
    return fmt::format("{:04}-{:02}", kEpochYear + FloorDiv(value.integer(), 12),
                       FloorMod(value.integer(), 12) + 1);
  }
  std::string text;
  if (transform.kind == kHour) {
    AppendDate(text, FloorDiv(value.integer(), 24));
    return fmt::format("{}-{:02}", text, FloorMod(value.integer(), 24));
  }
  const Type type = transform.ResultType(source);
  AppendScalar(text, type, Repeat(type, InOwnUnit(type, value), 1), 0,
               {.date_time_separator = 'T'});
  return text;
}

}  // namespace moulin::iceberg
