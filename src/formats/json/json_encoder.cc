#include "formats/json/json_encoder.h"

#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace moulin {
namespace {

// Every member and element is followed by a comma; the closing mark replaces the last one.
void CloseWith(std::string& out, char closer) {
  if (out.back() == ',') out.pop_back();
  out += closer;
}

bool NeedsQuotes(const Type& type, const Column& column, int row) {
  if (type.Is(TypeId::kFloat)) return !std::isfinite(column.At<float>(row));
  if (type.Is(TypeId::kDouble)) return !std::isfinite(column.At<double>(row));
  return !IsWrittenBare(type);
}

}  // namespace

JsonEncoder::JsonEncoder(const Schema& schema, JsonWriteSettings settings)
    : settings_(std::move(settings)), root_(MakeNode({"", Type::Row(schema)})) {}

JsonEncoder::Node JsonEncoder::MakeNode(const Field& field) {
  const Type& type = field.type;
  Node node{.type = type, .name = field.name};
  AppendJsonString(node.label, field.name);
  node.label += ':';
  if ((type.Is(TypeId::kMap) || type.Is(TypeId::kMultiset)) && !type.fields()[0].type.IsString()) {
    throw UserError("'{}' is of type {}, but in JSON the keys must be strings.", field.name, type);
  }
  for (const Field& child : type.fields()) {
    node.children.push_back(
        MakeNode({type.Is(TypeId::kRow) ? child.name : field.name, child.type}));
  }
  return node;
}

void JsonEncoder::Encode(const Batch& batch, std::string& out) {
  for (int row = 0; row < batch.rows; ++row) {
    AppendObject(out, batch, row);
    EndRecord(out);
  }
}

void JsonEncoder::AppendObject(std::string& out, const Batch& batch, int row) const {
  AppendFields(out, root_, batch.columns, row);
}

void JsonEncoder::AppendValue(std::string& out, const Node& node, const Column& column,
                              int row) const {
  if (column.IsNull(row)) {
    out += "null";
  } else if (node.type.IsString()) {
    AppendJsonString(out, column.BytesAt(row));
  } else if (node.type.Is(TypeId::kRow)) {
    AppendFields(out, node, column.children(), row);
  } else if (node.type.Is(TypeId::kArray)) {
    out += '[';
    for (int item = column.offsets()[row]; item < column.offsets()[row + 1]; ++item) {
      AppendValue(out, node.children[0], column.items(), item);
      out += ',';
    }
    CloseWith(out, ']');
  } else if (node.type.IsNested()) {
    AppendMap(out, node, column, row);
  } else {
    const bool is_quoted = NeedsQuotes(node.type, column, row);
    if (is_quoted) out += '"';
    AppendScalar(out, node.type, column, row, settings_.style);
    if (is_quoted) out += '"';
  }
}

void JsonEncoder::AppendFields(std::string& out, const Node& node,
                               const std::vector<Column>& fields, int row) const {
  out += '{';
  for (size_t i = 0; i < fields.size(); ++i) {
    if (settings_.omit_null_fields && fields[i].IsNull(row)) continue;
    out += node.children[i].label;
    AppendValue(out, node.children[i], fields[i], row);
    out += ',';
  }
  CloseWith(out, '}');
}

void JsonEncoder::AppendMap(std::string& out, const Node& node, const Column& column,
                            int row) const {
  using enum JsonWriteSettings::NullKeys;
  const Column& keys = column.items().children()[0];
  out += '{';
  for (int entry = column.offsets()[row]; entry < column.offsets()[row + 1]; ++entry) {
    const bool is_null = keys.IsNull(entry);
    if (is_null && settings_.null_keys == kDrop) continue;
    if (is_null && settings_.null_keys == kFail) {
      throw DataError(
          "A map in '{}' has a null key, which JSON can't hold. Set the format's "
          "'map-null-key.mode' to DROP or LITERAL.",
          node.name);
    }
    AppendJsonString(out, is_null ? settings_.null_key_literal : keys.BytesAt(entry));
    out += ':';
    AppendValue(out, node.children[1], column.items().children()[1], entry);
    out += ',';
  }
  CloseWith(out, '}');
}

}  // namespace moulin
