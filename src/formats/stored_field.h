#pragma once

// What the readers of self-describing binary files share: finding the wanted fields among the
// stored ones, and turning stored values into the wanted type.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/column_builder.h"
#include "formats/parquet/parquet_file.h"

namespace moulin {

using OpenFields =
    std::function<std::unique_ptr<FileReader>(Storage&, const FileSlice&, const ParquetFields&)>;

// A format whose files can be split anywhere, and whose columns are found by name.
std::shared_ptr<const InputFormat> InputByName(OpenFields open, const Schema& wanted);
ParquetFields FieldsOf(const Schema& schema);

struct StoredName {
  std::string_view name;
  int id = -1;
};

// The position of `wanted` among the fields of one struct. One that must exist is found or refused.
std::optional<size_t> FindStoredField(const ParquetField& wanted,
                                      std::span<const StoredName> stored);

struct StoredScalar {
  enum class Kind : uint8_t {
    kBoolean,
    kInteger,
    kFloat,
    kDouble,
    kDecimal,
    kDate,
    kTime,
    kTimestamp,
    kBytes,
  };

  Kind kind;
  // The digits after the point, of a decimal or of the seconds of a time or timestamp.
  int scale = 0;
};

// Appends stored values to a column of the wanted type. One that does not fit is a data error.
class ScalarImport {
 public:
  // Nothing if no value of that kind can be read as `wanted`.
  static std::optional<ScalarImport> Make(StoredScalar stored, const Type& wanted,
                                          bool must_be_exact);

  // For an integer, a date, a time or a timestamp.
  void AppendInteger(int64_t value, ColumnBuilder& builder) const {
    if (plain_bits_ == 64) {
      builder.Append(value);
    } else if (plain_bits_ == 32 && value == static_cast<int32_t>(value)) {
      builder.Append(static_cast<int32_t>(value));
    } else {
      ConvertInteger(value, builder);
    }
  }
  // `nanos` may be negative.
  void AppendTimestamp(int64_t seconds, int64_t nanos, ColumnBuilder& builder) const;
  void AppendDecimal(Int128 unscaled, ColumnBuilder& builder) const;
  void AppendBytes(std::string_view bytes, ColumnBuilder& builder) const;
  template <typename Real>
  void AppendReal(Real value, ColumnBuilder& builder) const {
    if (wanted_.Is(TypeId::kDouble)) {
      builder.Append(static_cast<double>(value));
    } else {
      builder.Append(static_cast<float>(value));
    }
  }

 private:
  ScalarImport(StoredScalar stored, Type wanted, bool must_be_exact);
  void ConvertInteger(int64_t value, ColumnBuilder& builder) const;

  StoredScalar stored_;
  Type wanted_;
  bool must_be_exact_;
  int64_t stored_per_second_ = 1;
  // The width of the column, if integers go into it unchanged.
  int plain_bits_ = 0;
};

}  // namespace moulin
