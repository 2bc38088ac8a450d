#include "data/partition_transform.h"

#include <array>
#include <bit>

#include "base/bytes.h"
#include "base/text.h"
#include "data/calendar.h"
#include "data/column_builder.h"
#include "data/decimal_bytes.h"

namespace moulin {
namespace {

using enum Transform::Kind;

constexpr std::array<std::string_view, 8> kNames = {"identity", "bucket", "truncate", "year",
                                                    "month",    "day",    "hour",     "void"};
constexpr int kEpochYear = 1970;

// MurmurHash3's 32-bit form with seed 0, which the specification prescribes.
uint32_t Murmur3(std::string_view bytes) {
  const auto scramble = [](uint32_t word) { return std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593; };
  const auto size = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    hash = std::rotl(hash ^ scramble(Load<uint32_t>(bytes.data())), 13) * 5 + 0xE6546B64;
  }
  uint32_t tail = 0;
  for (size_t i = 0; i < bytes.size(); ++i) tail |= static_cast<uint8_t>(bytes[i]) << (8 * i);
  hash ^= scramble(tail) ^ size;
  hash = (hash ^ hash >> 16) * 0x85EBCA6B;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35;
  return hash ^ hash >> 16;
}

// The column of `compute(row)`, null where `values` is. Under a null it holds zero.
template <typename T, typename Compute>
Column MapRows(const Column& values, Layout layout, Compute&& compute) {
  BufferBuilder results;
  T* out = results.Extend<T>(values.size());
  for (int row = 0; row < values.size(); ++row) {
    out[row] = values.IsNull(row) ? T{} : static_cast<T>(compute(row));
  }
  return Column::Fixed(layout, values.size(), results.Finish(), values.validity());
}

Column Bucket(const Type& source, const Column& values, int count) {
  const int64_t micros_per_tick = MicrosPerTick(source);
  return MapRows<int32_t>(values, Layout::kInt32, [&](int row) {
    uint32_t hash = 0;
    if (values.layout() == Layout::kBytes) {
      hash = Murmur3(values.BytesAt(row));
    } else if (values.layout() == Layout::kInt128) {
      hash = Murmur3(DecimalToBytes(values.At<Int128>(row)));
    } else {
      const int64_t number = values.IntegerAt(row) * micros_per_tick;
      hash = Murmur3({reinterpret_cast<const char*>(&number), sizeof number});
    }
    return (hash & INT32_MAX) % count;
  });
}

Column Truncate(const Type& source, const Column& values, int width) {
  if (values.layout() == Layout::kBytes) {
    ColumnBuilder prefixes(source);
    for (int row = 0; row < values.size(); ++row) {
      prefixes.AppendBytes(PrefixOf(source, values.BytesAt(row), width));
    }
    return prefixes.Finish().WithValidity(values.validity());
  }
  if (values.layout() == Layout::kInt128) {
    return MapRows<Int128>(values, Layout::kInt128, [&](int row) {
      const auto unscaled = values.At<Int128>(row);
      return unscaled - (unscaled % width + width) % width;
    });
  }
  const auto floor = [&](int row) { return FloorDiv(values.IntegerAt(row), width) * width; };
  return source.Is(TypeId::kBigInt) ? MapRows<int64_t>(values, Layout::kInt64, floor)
                                    : MapRows<int32_t>(values, Layout::kInt32, floor);
}

Column CountPeriods(Transform::Kind kind, const Type& source, const Column& values) {
  const int64_t ticks_per_day =
      source.IsTimestamp() ? TicksPerSecond(source.precision()) * kSecondsPerDay : 1;
  const int64_t ticks_per_step = kind == kHour ? ticks_per_day / 24 : ticks_per_day;
  return MapRows<int32_t>(values, Layout::kInt32, [&](int row) -> int64_t {
    const int64_t steps = FloorDiv(values.IntegerAt(row), ticks_per_step);
    if (kind == kHour || kind == kDay) return steps;
    const CivilDate date = CivilFromDays(steps);
    return kind == kYear ? date.year - kEpochYear : (date.year - kEpochYear) * 12 + date.month - 1;
  });
}

}  // namespace

std::optional<Transform> Transform::Parse(std::string_view text) {
  const size_t bracket = text.find('[');
  const auto name = std::ranges::find(kNames, text.substr(0, bracket));
  if (name == kNames.end()) return std::nullopt;
  const auto kind = static_cast<Kind>(name - kNames.begin());
  if (kind != kBucket && kind != kTruncate) {
    return *name == text ? std::optional(Transform{kind}) : std::nullopt;
  }
  if (!text.ends_with(']')) return std::nullopt;
  const int64_t argument =
      ParseInt64(text.substr(bracket + 1, text.size() - bracket - 2)).value_or(0);
  if (argument <= 0 || argument > INT32_MAX) return std::nullopt;
  return Transform{kind, static_cast<int>(argument)};
}

std::string_view Transform::name() const { return kNames[static_cast<size_t>(kind)]; }

std::string Transform::ToString() const {
  return argument > 0 ? fmt::format("{}[{}]", name(), argument) : std::string(name());
}

bool Transform::AppliesTo(const Type& source) const {
  const bool is_exact = source.IsInteger() || source.Is(TypeId::kDecimal);
  switch (kind) {
    case kIdentity:
    case kVoid:
      return !source.IsNested();
    case kBucket:
      return !source.IsNested() && !source.IsFloating() && !source.Is(TypeId::kBoolean);
    case kTruncate:
      return is_exact || source.IsString() || source.Is(TypeId::kVarbinary);
    default:
      return source.IsTimestamp() || (kind != kHour && source.Is(TypeId::kDate));
  }
}

Type Transform::ResultType(const Type& source) const {
  if (kind == kDay) return Type::Date();
  if (kind == kTruncate && WidthOf(source.layout()) < 4 && source.IsInteger()) return Type::Int();
  return kind == kIdentity || kind == kTruncate || kind == kVoid ? source.Nullable() : Type::Int();
}

Column Transform::Apply(const Type& source, const Column& values) const {
  if (kind == kIdentity) return values;
  if (kind == kVoid) return Column::Nulls(source, values.size());
  if (kind == kBucket) return Bucket(source, values, argument);
  if (kind == kTruncate) return Truncate(source, values, argument);
  return CountPeriods(kind, source, values);
}

int64_t MicrosPerTick(const Type& type) {
  return type.Is(TypeId::kTime) || (type.IsTimestamp() && type.precision() <= 3) ? 1000 : 1;
}

std::string_view PrefixOf(const Type& type, std::string_view value, size_t length) {
  if (type.IsBinary() || value.size() <= length) return value.substr(0, length);
  size_t end = 0;
  for (; length > 0 && end < value.size(); --length) {
    for (++end; end < value.size() && IsUtf8Continuation(value[end]);) ++end;
  }
  return value.substr(0, end);
}

}  // namespace moulin
