#include "formats/avro/reader_schema.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/utf8.h"
#include "formats/avro/avro_decoder.h"

namespace moulin {
namespace {

using Json = nlohmann::json;
using Kind = AvroSchema::Kind;

template <typename T>
void WriteAsItIs(T value, ByteWriter& out) {
  out.Raw({reinterpret_cast<const char*>(&value), sizeof value});
}

// JSON spells each byte as the character of that number.
std::string BytesOf(const AvroSchema& schema, const std::string& text) {
  if (schema.name == "string") return text;
  std::string bytes;
  for (std::string_view rest = text; !rest.empty();)
    bytes += static_cast<char>(TakeCodePoint(rest));
  return bytes;
}

void WriteDefault(const AvroSchema& schema, const Json& json, ByteWriter& out) {
  switch (schema.kind) {
    case Kind::kNull:
      return;
    case Kind::kBoolean:
      return WriteAsItIs(json.get<bool>(), out);
    case Kind::kLong:
      out.Int(schema.meaning == AvroSchema::Meaning::kEnum
                  ? std::ranges::find(schema.symbols, json.get<std::string>()) -
                        schema.symbols.begin()
                  : json.get<int64_t>());
      return;
    case Kind::kFloat:
      return WriteAsItIs(json.get<float>(), out);
    case Kind::kDouble:
      return WriteAsItIs(json.get<double>(), out);
    case Kind::kBytes:
      out.Bytes(BytesOf(schema, json.get<std::string>()));
      return;
    case Kind::kFixed:
      out.Raw(BytesOf(schema, json.get<std::string>()));
      return;
    case Kind::kRecord:
      for (const AvroSchema::Member& field : schema.members) {
        const bool has_own = json.contains(field.name) || !field.default_json;
        WriteDefault(*field.schema,
                     has_own ? json.at(field.name) : Json::parse(*field.default_json), out);
      }
      return;
    case Kind::kUnion:
      for (int index = 0; const AvroSchema::Member& branch : schema.members) {
        if ((branch.schema->kind == Kind::kNull) == json.is_null()) {
          return WriteDefault(*branch.schema, json, out.Int(index));
        }
        ++index;
      }
      throw DataError("It suits no branch of the union.");
    default:
      if (!json.empty()) out.Int(std::ssize(json));
      for (auto item = json.begin(); item != json.end(); ++item) {
        if (schema.kind == Kind::kMap) out.Bytes(item.key());
        WriteDefault(*schema.members[0].schema, *item, out);
      }
      out.Int(0);
  }
}

// It is encoded and decoded, so that it takes the same conversions as a stored value.
Column DefaultOf(const AvroSchema::Member& member, const ParquetField& wanted) {
  try {
    ByteWriter bytes;
    WriteDefault(*member.schema, Json::parse(*member.default_json), bytes);
    const auto record = std::make_shared<AvroSchema>();
    record->kind = Kind::kRecord;
    record->members = {member};
    ColumnBuilder rows(AvroDecoder::RowTypeOf({wanted}));
    AvroCursor cursor(bytes.view());
    AvroDecoder(record, {wanted}, rows).Read(cursor);
    return rows.Finish().children()[0];
  } catch (const std::exception& error) {
    throw UserError("The default of the Avro field '{}' can't be used: {}", member.name,
                    error.what());
  }
}

void ApplyToValue(const AvroSchema& any, ParquetField& wanted) {
  const AvroSchema& schema = any.NonNull();
  if (wanted.type.Is(TypeId::kRow)) return ApplyReaderSchema(schema, wanted.children);
  if (wanted.type.IsNested() && (schema.kind == Kind::kArray || schema.kind == Kind::kMap)) {
    ApplyToValue(*schema.members[0].schema, wanted.children.back());
  }
}

}  // namespace

void ApplyReaderSchema(const AvroSchema& schema, ParquetFields& wanted) {
  const std::vector<AvroSchema::Member>& members = schema.NonNull().members;
  for (ParquetField& field : wanted) {
    const auto member = std::ranges::find(members, field.name, &AvroSchema::Member::name);
    if (member == members.end()) throw UserError("The Avro schema has no field '{}'.", field.name);
    ApplyToValue(*member->schema, field);
    field.mapped_names = member->aliases;
    if (member->default_json.value_or("null") != "null")
      field.if_missing = DefaultOf(*member, field);
  }
}

}  // namespace moulin
