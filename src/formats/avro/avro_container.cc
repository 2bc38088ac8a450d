#include "formats/avro/avro_container.h"

#include "base/error.h"

namespace moulin {
namespace {

using Kind = AvroSchema::Kind;

constexpr size_t kBlockBytes = 1 << 20;

// Avro's long and bytes are encoded as ByteWriter's Int and Bytes.
class DatumReader {
 public:
  // Nulls and empty records take no bytes, so a count alone could ask for endless work.
  DatumReader(ByteReader& bytes, size_t size) : bytes_(bytes), values_left_(size * 16 + 1024) {}

  Value Read(const AvroSchema& schema) {
    constexpr int kMaxDepth = 256;
    if (values_left_-- == 0 || ++depth_ > kMaxDepth) throw DataError("An Avro block is malformed.");
    Value value = ReadUnchecked(schema);
    --depth_;
    return value;
  }

 private:
  Value ReadUnchecked(const AvroSchema& schema) {
    switch (schema.kind) {
      case Kind::kNull:
        return {};
      case Kind::kBoolean:
        return Value(bytes_.Raw(1)[0] != 0);
      case Kind::kLong:
        return Value(bytes_.Int());
      case Kind::kFloat:
        return Value(static_cast<double>(Load<float>(bytes_.Raw(sizeof(float)).data())));
      case Kind::kDouble:
        return Value(Load<double>(bytes_.Raw(sizeof(double)).data()));
      case Kind::kBytes:
        return Value(std::string(bytes_.Bytes()));
      case Kind::kFixed:
        return Value(std::string(bytes_.Raw(schema.fixed_size)));
      case Kind::kRecord: {
        Value::List fields;
        fields.reserve(schema.members.size());
        for (const AvroSchema::Member& field : schema.members)
          fields.push_back(Read(*field.schema));
        return Value(std::move(fields));
      }
      case Kind::kUnion: {
        const auto branch = static_cast<size_t>(bytes_.Int());
        if (branch >= schema.members.size()) throw DataError("An Avro union has no such branch.");
        return Read(*schema.members[branch].schema);
      }
      default:
        return ReadCollection(schema);
    }
  }

  Value ReadCollection(const AvroSchema& schema) {
    Value::List items;
    while (int64_t count = bytes_.Int()) {
      if (count < 0) {
        count = -count;
        bytes_.Int();  // the block's size, for readers that skip it
      }
      for (; count > 0; --count) {
        const bool is_map = schema.kind == Kind::kMap;
        const Value key = is_map ? Value(std::string(bytes_.Bytes())) : Value();
        Value item = Read(*schema.members[0].schema);
        items.push_back(is_map ? Value(Value::List{key, std::move(item)}) : std::move(item));
      }
    }
    return Value(std::move(items));
  }

  ByteReader& bytes_;
  size_t values_left_;
  int depth_ = 0;
};

template <typename T>
void WriteFixedWidth(ByteWriter& out, T value) {
  out.Raw({reinterpret_cast<const char*>(&value), sizeof value});
}

void WriteDatum(ByteWriter& out, const AvroSchema& schema, const Value& value) {
  switch (schema.kind) {
    case Kind::kNull:
      return;
    case Kind::kBoolean:
      return WriteFixedWidth(out, value.boolean());
    case Kind::kLong:
      out.Int(value.integer());
      return;
    case Kind::kFloat:
      return WriteFixedWidth(out, static_cast<float>(value.floating()));
    case Kind::kDouble:
      return WriteFixedWidth(out, value.floating());
    case Kind::kBytes:
      out.Bytes(value.bytes());
      return;
    case Kind::kFixed:
      MOULIN_CHECK(value.bytes().size() == schema.fixed_size);
      out.Raw(value.bytes());
      return;
    case Kind::kRecord:
      MOULIN_CHECK(value.list().size() == schema.members.size());
      for (size_t i = 0; const Value& field : value.list()) {
        WriteDatum(out, *schema.members[i++].schema, field);
      }
      return;
    case Kind::kUnion: {
      const int branch = (schema.members[0].schema->kind == Kind::kNull) == value.is_null() ? 0 : 1;
      return WriteDatum(out.Int(branch), *schema.members[branch].schema, value);
    }
    default:
      if (!value.list().empty()) out.Int(std::ssize(value.list()));
      for (const Value& item : value.list()) {
        if (schema.kind == Kind::kMap) out.Bytes(item.list()[0].bytes());
        WriteDatum(out, *schema.members[0].schema,
                   schema.kind == Kind::kMap ? item.list()[1] : item);
      }
      out.Int(0);
  }
}

const AvroSchema& HeaderSchema() {
  static const auto kSchema = AvroSchema::Parse(R"({"type": "map", "values": "bytes"})");
  return *kSchema;
}

}  // namespace

AvroReader::AvroReader(std::string_view bytes) : rest_(bytes) {
  if (!bytes.starts_with(kAvroMagic)) throw DataError("It is not an Avro file.");
  rest_.Raw(kAvroMagic.size());
  const Value header = DatumReader(rest_, bytes.size()).Read(HeaderSchema());
  for (const Value& entry : header.list())
    metadata_[entry.list()[0].bytes()] = entry.list()[1].bytes();
  metadata_.try_emplace("avro.codec", "null");
  schema_ = AvroSchema::Parse(metadata_["avro.schema"]);
  sync_marker_ = rest_.Raw(kAvroSyncBytes);
}

void AvroReader::ForEach(const std::function<void(const Value&)>& visit) {
  while (!rest_.AtEnd()) {
    int64_t count = rest_.Int();
    const std::string block = DecompressAvroBlock(metadata_["avro.codec"], rest_.Bytes());
    if (rest_.Raw(kAvroSyncBytes) != sync_marker_) throw DataError("An Avro block is malformed.");
    ByteReader bytes(block);
    DatumReader records(bytes, block.size());
    for (; count > 0; --count) visit(records.Read(*schema_));
    if (!bytes.AtEnd()) throw DataError("An Avro block is malformed.");
  }
}

AvroWriter::AvroWriter(const std::string& schema_json, AvroMetadata metadata)
    : schema_(AvroSchema::Parse(schema_json)),
      sync_marker_(fmt::format("{:016x}", HashBytes(schema_json))) {
  metadata["avro.schema"] = schema_json;
  metadata["avro.codec"] = "deflate";
  file_.Raw(MakeAvroHeader(metadata, sync_marker_));
}

void AvroWriter::Add(const Value& record) {
  ByteWriter bytes;
  WriteDatum(bytes, *schema_, record);
  block_ += bytes.Finish();
  ++block_records_;
  if (block_.size() >= kBlockBytes) EndBlock();
}

void AvroWriter::EndBlock() {
  if (block_records_ == 0) return;
  const std::string compressed = CompressAvroBlock("deflate", block_);
  file_.Int(block_records_).Bytes(compressed).Raw(sync_marker_);
  size_bytes_ += std::ssize(compressed);
  block_.clear();
  block_records_ = 0;
}

std::string AvroWriter::Finish() {
  EndBlock();
  return file_.Finish();
}

}  // namespace moulin
