#include "formats/json/json_decoder.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "data/floating_text.h"
#include "formats/json/key_table.h"
#include "formats/json/stray_keys.h"
#include "formats/text/bad_text.h"
#include "formats/text/scalar_parser.h"

namespace moulin {

// Reads the values of one column. The fields of a row are filled in lazily: one that has been
// absent for some rows gets its nulls in one run, before its next value or at the batch's end.
struct JsonDecoder::Node {
  TypeId id;
  ColumnBuilder* builder;
  std::vector<Node> children;
  std::unique_ptr<KeyTable> keys;  // of a row that is not a box
  std::vector<int> required_fields;
  std::vector<uint64_t> key_hashes;  // of the map that is being read
  std::optional<ScalarParser> parser;
  std::string path;
  Type type;
};

namespace {

constexpr uint64_t kEveryByte = 0x0101010101010101;

// The value of 1 to 8 digits, computed in one word, or -1 if they are not all digits.
inline int64_t ParseShortDigits(const char* digits, size_t count) {
  uint64_t word = (Load<uint64_t>(digits) ^ kEveryByte * '0') << (64 - 8 * count);
  if (((word + kEveryByte * 0x76) | word) & kEveryByte * 0x80) return -1;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return static_cast<int64_t>((word * 10'000 + (word >> 32)) & 0xFFFFFFFF);
}

// A token of up to 16 digits and nothing else, or -1.
inline int64_t ParsePlainInteger(std::string_view token) {
  if (token.size() > 16 || (token[0] == '0' && token.size() > 1)) return -1;
  if (token.size() <= 8) return ParseShortDigits(token.data(), token.size());
  const int64_t high = ParseShortDigits(token.data(), token.size() - 8);
  const int64_t low = ParseShortDigits(token.end() - 8, 8);
  return (high | low) < 0 ? -1 : high * 100'000'000 + low;
}

// Flink drops the fraction of a JSON number for INT and BIGINT.
bool AppendTruncated(std::string_view number, TypeId id, ColumnBuilder& builder) {
  if (id != TypeId::kInt && id != TypeId::kBigInt) return false;
  if (!IsDigit(number.back()) || number.find_first_of(".eE") == std::string_view::npos) {
    return false;
  }
  const double value = std::trunc(*ParseFloating<double>(number));
  const double limit = id == TypeId::kInt ? 0x1p31 : 0x1p63;
  if (value < -limit || value >= limit) return false;
  builder.AppendInteger(static_cast<int64_t>(value));
  return true;
}

// Leaves the last map with one entry for each key: the last, in the place of the first.
void DropRepeatedKeys(ColumnBuilder& entries, int first, std::vector<uint64_t>& hashes) {
  std::ranges::sort(hashes);
  if (std::ranges::adjacent_find(hashes) == hashes.end()) return;
  const Column all = entries.Finish();
  std::unordered_map<std::string_view, size_t> places;
  RowList kept = Sequence(first);
  for (int entry = first; entry < all.size(); ++entry) {
    const auto [place, is_new] = places.emplace(all.children()[0].BytesAt(entry), kept.size());
    if (is_new) kept.push_back(entry);
    kept[place->second] = entry;
  }
  entries.AppendRows(all, kept);
}

}  // namespace

JsonDecoder::JsonDecoder(const Schema& schema, JsonReadSettings settings)
    : settings_(std::move(settings)),
      rows_(Type::Row(schema)),
      root_(std::make_unique<Node>(MakeNode("", Type::Row(schema), rows_))) {}

JsonDecoder::~JsonDecoder() = default;

JsonDecoder::Node JsonDecoder::MakeNode(const std::string& path, const Type& type,
                                        ColumnBuilder& builder) const {
  Node node{.id = type.id(), .builder = &builder, .path = path, .type = type};
  if (type.Is(TypeId::kRow)) {
    for (int index = 0; const Field& field : type.fields()) {
      const char* dot = path.empty() || field.name.empty() ? "" : ".";
      node.children.push_back(MakeNode(path + dot + field.name, field.type, builder.field(index)));
      if (settings_.fail_on_missing_field || !field.type.nullable()) {
        node.required_fields.push_back(index);
      }
      ++index;
    }
    const bool is_box = type.fields().size() == 1 && type.fields()[0].name.empty();
    if (!is_box) node.keys = std::make_unique<KeyTable>(NamesOf(type.fields()));
  } else if (type.Is(TypeId::kArray)) {
    node.children.push_back(MakeNode(path + "[]", type.element(), builder.items()));
  } else if (type.IsNested()) {
    if (!type.fields()[0].type.IsString()) {
      throw UserError("'{}' is of type {}, but in JSON the keys must be strings.", path, type);
    }
    node.children.push_back(MakeNode(path + "[]", type.fields()[1].type, builder.items().field(1)));
  } else {
    node.parser.emplace(path, type, settings_.spelling);
  }
  return node;
}

std::optional<BadRecord> JsonDecoder::Decode(Records records) {
  if (records.empty()) return std::nullopt;
  const std::string_view text(records.front().begin(), records.back().end() + 1);
  const bool is_indexed = index_.Build(text);
  if (is_indexed) cursor_.Reset(text, index_.offsets());
  for (const std::string_view record : records) {
    const int rows_before = rows_.size();
    std::optional<BadRecord> bad;
    if (!is_indexed) {
      bad = index_.BuildPlainly(record);
      if (!bad) cursor_.Reset(record, index_.offsets());
    }
    if (!bad && ReadRecord(record)) continue;
    Truncate(*root_, rows_before);
    if (settings_.track_origins) origins_.resize(rows_before);
    if (!settings_.ignore_errors) return bad ? bad : cursor_.error();
  }
  return std::nullopt;
}

// Leaves the cursor after the record, even if it is bad.
bool JsonDecoder::ReadRecord(std::string_view record) {
  if (cursor_.here() >= record.end()) return true;
  const uint32_t* first = cursor_.mark();
  const char* start = cursor_.here();
  const bool is_value = ReadTopLevel();
  // A record that is cut short runs on into the next one's tokens.
  const char* last = is_value ? start + (cursor_.mark()[-1] - *first) : cursor_.error().where;
  if (last >= record.end()) {
    cursor_.Fail(record.end(),
                 "Not valid JSON: the line ends inside a value. In this file, each record must be "
                 "on one line.");
  } else if (is_value) {
    if (cursor_.here() >= record.end()) return true;
    cursor_.Expected("the end of the line");
  }
  cursor_.MoveTo(first);
  while (cursor_.here() < record.end()) cursor_.Advance();
  return false;
}

bool JsonDecoder::ReadTopLevel() {
  const auto read_object = [&] {
    if (cursor_.Peek() != '{') return cursor_.Expected("an object");
    if (settings_.track_origins) origins_.push_back(cursor_.here());
    return ReadRow(*root_);
  };
  if (cursor_.Peek() == '[') return cursor_.ReadEach(']', read_object);
  // A tombstone, as change streams have after a delete.
  if (cursor_.Peek() == 'n' && cursor_.Token() == "null") return cursor_.Skip();
  return read_object();
}

// The cases that most data consists of. They must give what ReadAnyValue would.
[[gnu::always_inline]] inline bool JsonDecoder::ReadValue(Node& node) {
  const char first = cursor_.Peek();
  if (first == '"' && node.parser) {
    const char* start = cursor_.here();
    std::string_view text;
    if (!cursor_.ReadString(text)) return false;
    return node.parser->Parse(text, *node.builder) || Refuse(node, start, text);
  }
  if (IsDigit(first) && (node.id == TypeId::kBigInt || node.id == TypeId::kInt)) {
    const int64_t value = ParsePlainInteger(cursor_.Span());
    if (value < 0 || (node.id == TypeId::kInt && value > INT32_MAX)) return ReadAnyValue(node);
    if (node.id == TypeId::kInt) {
      node.builder->Append(static_cast<int32_t>(value));
    } else {
      node.builder->Append(value);
    }
    cursor_.Advance();
    return true;
  }
  return first == '{' && node.keys ? ReadRow(node) : ReadAnyValue(node);
}

bool JsonDecoder::ReadAnyValue(Node& node) {
  const char* start = cursor_.here();
  if (node.id == TypeId::kRow && !node.keys) {
    if (!ReadValue(node.children[0])) return false;
    node.builder->EndStruct();
    return true;
  }
  if (*start == 'n' && cursor_.Token() == "null") {
    if (!node.type.nullable()) {
      return cursor_.Fail(start, fmt::format("'{}' is null, but is declared NOT NULL.", node.path));
    }
    node.builder->AppendNull();
    cursor_.Advance();
    return true;
  }
  if (node.parser) return ReadScalar(node);
  if (*start == '[' && node.id == TypeId::kArray) {
    if (!cursor_.ReadEach(']', [&] { return ReadValue(node.children[0]); })) return false;
    node.builder->EndList();
    return true;
  }
  if (*start == '{' && node.id != TypeId::kArray) return ReadMap(node);
  scratch_.clear();
  return cursor_.CopyCompactly(scratch_) && Refuse(node, start, scratch_);
}

bool JsonDecoder::ReadScalar(Node& node) {
  const char* start = cursor_.here();
  std::string_view text;
  if (*start == '{' || *start == '[') {
    scratch_.clear();
    if (!cursor_.CopyCompactly(scratch_)) return false;
    if (!node.type.IsString()) return Refuse(node, start, scratch_);
    text = scratch_;
  } else if (!cursor_.ReadWord(text)) {
    return false;
  }
  if (!node.type.IsBinary() && node.parser->Parse(text, *node.builder)) return true;
  return AppendTruncated(text, node.id, *node.builder) || Refuse(node, start, text);
}

bool JsonDecoder::ReadRow(Node& node) {
  const char* start = cursor_.here();
  const int row = node.builder->size();
  KeyTable::Key* key = node.keys->start();
  const bool ok = cursor_.ReadEach('}', [&]() __attribute__((always_inline)) {
    if (cursor_.Peek() != '"') return cursor_.Expected("a field name in double quotes");
    const std::string_view spelling = cursor_.Span();
    if (key->successor->IsSpelled(spelling)) [[likely]] {
      key = key->successor;
      cursor_.Advance();
    } else {
      std::string_view name;
      if (!cursor_.ReadString(name)) return false;
      key = node.keys->Learn(key, spelling, name);
      if (key->field < 0 && std::exchange(key->is_new, false) && settings_.stray_keys) {
        settings_.stray_keys->Note(node.path, name);
      }
    }
    if (!cursor_.Accept(':')) return cursor_.Expected("':'");
    if (key->field < 0) return cursor_.Skip();
    Node& field = node.children[key->field];
    if (const int missing = row - field.builder->size(); missing > 0) {
      field.builder->AppendNulls(missing);
    } else if (missing < 0) [[unlikely]] {
      Truncate(field, row);  // The last of a repeated key wins.
    }
    return ReadValue(field);
  });
  if (!ok || (!node.required_fields.empty() && !CheckRequiredFields(node, start))) return false;
  node.builder->EndStruct();
  return true;
}

bool JsonDecoder::CheckRequiredFields(Node& node, const char* start) {
  for (const int index : node.required_fields) {
    const Node& field = node.children[index];
    if (field.builder->size() > node.builder->size()) continue;
    const char* rule =
        field.type.nullable() ? "'json.fail-on-missing-field' is set" : "it is declared NOT NULL";
    return cursor_.Fail(start, fmt::format("'{}' is missing, and {}.", field.path, rule));
  }
  return true;
}

bool JsonDecoder::ReadMap(Node& node) {
  ColumnBuilder& entries = node.builder->items();
  const int first = entries.size();
  std::vector<uint64_t>& hashes = node.key_hashes;
  hashes.clear();
  const bool ok = cursor_.ReadEach('}', [&] {
    std::string_view key;
    if (!cursor_.ReadKey(key)) return false;
    hashes.push_back(HashBytes(key));
    entries.field(0).AppendBytes(key);
    if (!ReadValue(node.children[0])) return false;
    entries.EndStruct();
    return true;
  });
  if (!ok) return false;
  FillInNulls(node.children[0]);
  DropRepeatedKeys(entries, first, hashes);
  node.builder->EndList();
  return true;
}

// For a value, already passed, that is sound JSON but not of the column's type.
[[gnu::cold]] bool JsonDecoder::Refuse(Node& node, const char* where, std::string_view text) {
  if (settings_.ignore_errors && node.type.nullable()) {
    node.builder->AppendNull();
    return true;
  }
  if (node.parser) return cursor_.Fail(where, node.parser->Complaint(text));
  return cursor_.Fail(
      where, fmt::format("Can't read {} as {} for '{}'.", Excerpt(text),
                         node.type.Is(TypeId::kArray) ? "an array" : "an object", node.path));
}

void JsonDecoder::Truncate(Node& node, int size) {
  FillInNulls(node);
  node.builder->Truncate(size);
}

void JsonDecoder::FillInNulls(Node& node) {
  for (Node& child : node.children) {
    if (node.id == TypeId::kRow) {
      child.builder->AppendNulls(std::max(node.builder->size() - child.builder->size(), 0));
    }
    FillInNulls(child);
  }
}

Batch JsonDecoder::Finish() {
  FillInNulls(*root_);
  origins_.clear();
  const Column rows = rows_.Finish();
  return {.rows = rows.size(), .columns = rows.children()};
}

}  // namespace moulin
