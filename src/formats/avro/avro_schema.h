#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace moulin {

struct AvroSchema {
  // How values are encoded.
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kLong,  // also int and enum, which are encoded alike
    kFloat,
    kDouble,
    kBytes,  // also string
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };
  // What they mean: a logical type, or Debezium's name for one.
  enum class Meaning : uint8_t { kPlain, kEnum, kDecimal, kDate, kTime, kTimestamp };

  struct Member {
    std::string name;
    int field_id = -1;
    std::shared_ptr<const AvroSchema> schema;
    std::optional<std::string> default_json;
    std::vector<std::string> aliases;
  };

  static constexpr int kMaxDepth = 64;

  // A recursive schema is refused. Any fault is a data error.
  static std::shared_ptr<const AvroSchema> Parse(std::string_view json);

  // This schema, or the first branch of a union that is not null.
  const AvroSchema& NonNull() const;

  Kind kind = Kind::kNull;
  // Such as "int" or "array", or the full name of a named type.
  std::string name;
  Meaning meaning = Meaning::kPlain;
  // The digits after the point, of a decimal or of the seconds of a time or timestamp.
  int scale = 0;
  int precision = 0;
  size_t fixed_size = 0;
  std::vector<std::string> symbols;
  // A record's fields, a union's branches, or the one type of an array's or a map's values.
  std::vector<Member> members;
  bool takes_no_bytes = false;
  int depth = 0;
};

}  // namespace moulin
