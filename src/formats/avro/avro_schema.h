#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace moulin {

// How values are encoded. Logical types are their users' concern.
struct AvroSchema {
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
  struct Member {
    std::string name;
    int field_id = -1;
    std::shared_ptr<const AvroSchema> schema;
  };

  // A recursive schema is refused. Any fault is a data error.
  static std::shared_ptr<const AvroSchema> Parse(std::string_view json);

  // This schema, or the first branch of a union that is not null.
  const AvroSchema& NonNull() const;

  Kind kind = Kind::kNull;
  size_t fixed_size = 0;
  // A record's fields, a union's branches, or the one type of an array's or a map's values.
  std::vector<Member> members;
};

}  // namespace moulin
