#include "formats/avro/avro_cursor.h"

#include "base/error.h"

namespace moulin {

void AvroCursor::Fail(const char* reason) {
  throw DataError("The Avro data is damaged, or is of another schema: {}.", reason);
}

int64_t AvroCursor::ItemCount() {
  int64_t count = Long();
  if (count < 0) {
    count = -count;
    Long();  // the items' size in bytes
  }
  if (count < 0 || count > items_left_) Fail("an array or a map claims too many items");
  items_left_ -= count;
  return count;
}

void AvroCursor::Skip(const AvroSchema& schema) {
  using Kind = AvroSchema::Kind;
  if (schema.takes_no_bytes) return;
  switch (schema.kind) {
    case Kind::kBoolean:
      Boolean();
      return;
    case Kind::kLong:
      Long();
      return;
    case Kind::kFloat:
    case Kind::kDouble:
      Raw(schema.kind == Kind::kFloat ? sizeof(float) : sizeof(double));
      return;
    case Kind::kBytes:
      Bytes();
      return;
    case Kind::kFixed:
      Raw(schema.fixed_size);
      return;
    case Kind::kRecord:
      for (const AvroSchema::Member& field : schema.members) Skip(*field.schema);
      return;
    case Kind::kUnion:
      return Skip(*schema.members[Choice(schema.members.size())].schema);
    default:
      ReadItems([&] {
        if (schema.kind == Kind::kMap) Bytes();
        Skip(*schema.members[0].schema);
      });
  }
}

}  // namespace moulin
