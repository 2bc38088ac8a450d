#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/json/json_cursor.h"
#include "formats/json/json_index.h"
#include "formats/record_codec.h"
#include "formats/text/scalar_parser.h"

namespace moulin {

class StrayKeys;

struct JsonReadSettings {
  // A value of the wrong type becomes NULL, and a record that is not JSON is skipped.
  bool ignore_errors = false;
  bool fail_on_missing_field = false;
  // Whether origins() is kept.
  bool track_origins = false;
  TextSpelling spelling;
  // May be null.
  std::shared_ptr<StrayKeys> stray_keys;
};

// Decodes JSON objects straight into columns, with Flink's coercions. A record may also be an
// array of objects. Members that the schema lacks are checked, but not decoded.
class JsonDecoder final : public RecordDecoder {
 public:
  JsonDecoder(const Schema& schema, JsonReadSettings settings);
  ~JsonDecoder() override;

  // For a field whose absence must be told from null: a ROW that is null only if the member is
  // absent, and whose one field is the member's value.
  static Type Boxed(const Type& type) { return Type::Row({{"", type.Nullable()}}); }

  std::optional<BadRecord> Decode(Records records) override;
  Batch Finish() override;
  // Where each row that Finish will give starts in its record.
  const std::vector<const char*>& origins() const override { return origins_; }

 private:
  struct Node;

  Node MakeNode(const std::string& path, const Type& type, ColumnBuilder& builder) const;
  bool ReadRecord(std::string_view record);
  bool ReadTopLevel();
  bool ReadValue(Node& node);
  bool ReadAnyValue(Node& node);
  bool ReadScalar(Node& node);
  bool ReadRow(Node& node);
  bool CheckRequiredFields(Node& node, const char* start);
  bool ReadMap(Node& node);
  bool Refuse(Node& node, const char* where, std::string_view text);
  void Truncate(Node& node, int size);
  void FillInNulls(Node& node);

  JsonReadSettings settings_;
  ColumnBuilder rows_;
  std::unique_ptr<Node> root_;
  JsonIndex index_;
  JsonCursor cursor_;
  std::string scratch_;
  std::vector<const char*> origins_;
};

}  // namespace moulin
