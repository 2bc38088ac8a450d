#include "iceberg/default_value.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/text/scalar_parser.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

// A UUID is hexadecimal too, but for its dashes.
std::string FromHex(std::string digits) {
  std::erase(digits, '-');
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2) {
    uint8_t byte = 0;
    const char* end = digits.data() + at + 2;
    if (at + 2 > digits.size() || std::from_chars(&digits[at], end, byte, 16).ptr != end)
      throw CorruptionError("'{}' is not hexadecimal.", digits);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void Append(const Json& json, const ParquetField& field, ColumnBuilder& builder);

void AppendStruct(const Json& json, const ParquetField& field, ColumnBuilder& builder) {
  for (size_t i = 0; const ParquetField& child : field.children) {
    const auto given = json.find(std::to_string(child.id));
    if (given == json.end() && child.if_missing) {
      builder.field(i++).AppendRow(*child.if_missing, 0);
    } else {
      Append(given == json.end() ? Json() : *given, child, builder.field(i++));
    }
  }
  builder.EndStruct();
}

void AppendMap(const Json& json, const ParquetField& field, ColumnBuilder& builder) {
  for (size_t i = 0; i < json.at("keys").size(); ++i) {
    Append(json.at("keys").at(i), field.children[0], builder.items().field(0));
    Append(json.at("values").at(i), field.children[1], builder.items().field(1));
    builder.items().EndStruct();
  }
  builder.EndList();
}

void Append(const Json& json, const ParquetField& field, ColumnBuilder& builder) {
  const Type& type = field.type;
  if (json.is_null()) return builder.AppendNull();
  if (type.Is(TypeId::kRow)) return AppendStruct(json, field, builder);
  if (type.Is(TypeId::kArray)) {
    for (const Json& item : json) Append(item, field.children[0], builder.items());
    return builder.EndList();
  }
  if (type.IsNested()) return AppendMap(json, field, builder);
  if (type.IsBinary()) return builder.AppendBytes(FromHex(json));
  const std::string text = json.is_string() ? json.get<std::string>() : json.dump();
  ScalarParser parser(field.name, type);
  if (!parser.Parse(text, builder)) throw CorruptionError("{}", parser.Complaint(text));
}

}  // namespace

Column ParseDefault(std::string_view json, const ParquetField& field) {
  ColumnBuilder builder(field.type);
  const std::string place = fmt::format("The default value of '{}'", field.name);
  try {
    Append(Json::parse(json), field, builder);
  } catch (const Json::exception& error) {
    throw CorruptionError("{} is malformed: {}", place, error.what());
  } catch (const Error& error) {
    throw error.Within(place);
  }
  return builder.Finish();
}

}  // namespace moulin::iceberg
