#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/record_codec.h"
#include "formats/text/scalar_printer.h"

namespace moulin {

struct JsonWriteSettings {
  enum class NullKeys : uint8_t { kFail, kDrop, kLiteral };

  TextStyle style;
  bool omit_null_fields = false;
  NullKeys null_keys = NullKeys::kFail;
  std::string null_key_literal;
};

// Writes each row as a JSON object.
class JsonEncoder final : public RecordEncoder {
 public:
  JsonEncoder(const Schema& schema, JsonWriteSettings settings);

  void Encode(const Batch& batch, std::string& out) override;
  void AppendObject(std::string& out, const Batch& batch, int row) const;

 private:
  struct Node {
    Type type;
    std::string name;
    std::string label;  // the name in quotes, and a colon
    std::vector<Node> children;
  };

  static Node MakeNode(const Field& field);
  void AppendValue(std::string& out, const Node& node, const Column& column, int row) const;
  void AppendFields(std::string& out, const Node& node, const std::vector<Column>& fields,
                    int row) const;
  void AppendMap(std::string& out, const Node& node, const Column& column, int row) const;

  JsonWriteSettings settings_;
  Node root_;
};

}  // namespace moulin
